"""What the tests of wheels, bundles and installations share."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from samebits import _executable

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(_executable.executable()).resolve().parents[1]
HAS_CUDA = bool((BUILD / "kernels/cuda/release.txt").read_text().strip())
# Nothing is taken from an earlier build or run, which makes the tests slow.
COLD = bool(os.environ.get("SAMEBITS_COLD_TESTS"))
SMALL_RUN = "run", "--json", "--quick", "--op", "dot", "--format", "float32"
RUNTIME = re.compile(r"ld-linux|linux-vdso|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
ONE_STEP = """import torch
weight = torch.ones(3, requires_grad=True)
weight.square().sum().backward()
torch.optim.SGD([weight], lr=0.1).step()"""

needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="samebits was built without CUDA")
needs_patchelf = pytest.mark.skipif(not shutil.which("patchelf"), reason="there is no patchelf")


def attempt(*command, env=None, **options):
    """Runs a command without the variables that lead to the checkout. `env` adds others."""
    ours = "SAMEBITS_EXECUTABLE", "SAMEBITS_PROGRAM", "SAMEBITS_PYTHON", "PYTHONPATH"
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    return subprocess.run(
        [*map(str, command)],
        env={name: str(value) for name, value in {**inherited, **(env or {})}.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        **options,
    )


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def binaries_in(prefix):
    workers = sorted((prefix / "libexec/samebits").iterdir())
    return [prefix / "bin/samebits", prefix / "lib/libsamebits.so", *workers]


def libraries_of(binary):
    """By name, where the loader finds each library but the C and C++ runtimes."""
    found = re.findall(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$", run("ldd", binary), re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found if not RUNTIME.search(name)}


def assert_self_contained(prefix):
    for binary in binaries_in(prefix):
        libraries = libraries_of(binary)
        # The CUDA module needs none of ours.
        folders = (
            set() if binary.name == "libsamebits-cuda.so" else {prefix.resolve() / "lib/samebits"}
        )
        assert {path.parent for path in libraries.values()} == folders, binary
    assert "libmpfr-samebits.so.6" in libraries_of(prefix / "bin/samebits")


def assert_it_records(program, folder):
    run(program, "record", "-o", "a.trace", "--", sys.executable, "-c", ONE_STEP, cwd=folder)
    outcome = json.loads(run(program, "diff", "--json", "a.trace", "a.trace", cwd=folder))
    assert outcome["verdict"] == "identical"
    assert outcome["compared"][0]["judged_calls"] > 0
    assert outcome["compared"][0]["items"] > 0


def assert_licensed(folder, *others):
    table = (SOURCE / "scripts/lib/packages.txt").read_text().splitlines()
    rows = [line.split() for line in table if not line.startswith("#")]
    notice = (folder / "NOTICE.txt").read_text()
    for name in [row[4] for row in rows if row[1] != "tool"] + ["libstdc++", "digits", *others]:
        assert f"\n{name}\n" in notice
        assert any(file.stat().st_size > 200 for file in (folder / name).iterdir()), name
    for name in "mpfr", "gmp":
        texts = "".join(file.read_text() for file in (folder / name).iterdir())
        assert "GNU LESSER GENERAL PUBLIC LICENSE" in texts
        assert "GNU GENERAL PUBLIC LICENSE" in texts


def bare_machine(read_only):
    """Starts a command with no network, none of the build's libraries, and a read-only folder."""
    if attempt("unshare", "--map-root-user", "--mount", "--net", "true").returncode != 0:
        pytest.skip("this user may not make namespaces")
    # Python itself needs zlib.
    libraries = libraries_of(BUILD / "bin/samebits")
    hidden = [path for name, path in libraries.items() if not name.startswith("libz.")]
    script = """mount --bind -o ro "$1" "$1" || exit; shift
        while [ "$1" != -- ]; do mount --bind /dev/null "$1" || exit; shift; done; shift
        exec "$@" """
    unshare = "unshare", "--map-root-user", "--mount", "--net"
    start = *unshare, "sh", "-c", script, "sh", read_only, *hidden, "--"
    assert "loading shared libraries" in attempt(*start, BUILD / "bin/samebits", "--version").stderr
    return start
