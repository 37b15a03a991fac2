"""scripts/bundle, and what it packs, unpacked under a name with spaces."""

import json
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from install_support import (
    BUILD,
    COLD,
    HAS_CUDA,
    SMALL_RUN,
    SOURCE,
    assert_it_records,
    assert_licensed,
    assert_self_contained,
    attempt,
    bare_machine,
    libraries_of,
    needs_cuda,
    needs_patchelf,
    run,
)

pytestmark = needs_patchelf
SCRIPT = SOURCE / "scripts/bundle"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    done = attempt(SCRIPT, "--build", BUILD, cwd=folder)
    assert (done.returncode, done.stdout) == (0, "samebits-bundle.tar.gz\n"), done.stderr
    assert ("NO CUDA" in done.stderr) != HAS_CUDA
    return folder / "samebits-bundle.tar.gz"


@pytest.fixture(scope="module")
def bundle(archive):
    run("tar", "-xf", archive, cwd=archive.parent)
    return (archive.parent / "samebits-bundle").rename(archive.parent / "my bundle")


def test_it_is_small_whole_and_open_to_every_user(archive, bundle):
    assert archive.stat().st_size < 50_000_000
    assert_self_contained(bundle)
    of_cuda = ["cuda-runtime", "cub"] if HAS_CUDA else []
    assert_licensed(bundle / "share/samebits/licenses", *of_cuda)
    with tarfile.open(archive) as members:
        assert {member.mode for member in members} == {0o644, 0o755}


def test_one_from_debian_12_asks_for_no_more_than_rhel_9_has(bundle):
    if "bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("this is not Debian 12")
    needs = (bundle / "NEEDS.txt").read_text()
    assert "glibc 2.34 or later, and a libstdc++ with GLIBCXX_3.4.29." in needs


def test_it_tests_pytorch_with_only_a_compiler_on_the_path(bundle, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in "c++", "as", "ld":
        (tools / tool).symlink_to(shutil.which(tool))
    node = {"PATH": tools, "SAMEBITS_PYTHON": sys.executable}
    if COLD:
        node.update(HOME="/dev/null", XDG_CACHE_HOME="", SAMEBITS_CACHE_DIR="", TMPDIR=tmp_path)
    (tmp_path / "samebits").symlink_to(bundle / "samebits")
    before = set(bundle.rglob("*"))
    run(bundle / "samebits", *SMALL_RUN, "-o", "report.json", env=node, cwd=tmp_path)
    assert "torch-cpu/" in (tmp_path / "report.json").read_text()
    check = "check", "report.json", "--allow-untested-gpu"
    assert run("./samebits", *check, cwd=tmp_path).startswith("Passed")
    assert set(bundle.rglob("*")) == before


def test_it_records_and_compares(bundle, tmp_path):
    assert_it_records(bundle / "samebits", tmp_path)


def test_the_adapter_includes_nothing_but_pytorch_and_the_system(bundle):
    sources = bundle / "share/samebits"
    files = [*sources.rglob("*.h"), *sources.rglob("*.cpp")]
    text = "".join(file.read_text() for file in files)
    allowed = r"(ATen|c10|torch|sys|asm)/.*|\w+|(cpuid|dlfcn|fcntl|link|poll|pthread|unistd)\.h"
    headers = set(re.findall(r"#include <(.*)>", text))
    assert [name for name in headers if not re.fullmatch(allowed, name)] == []
    assert "torch/optim/adam.h" in headers


def test_it_runs_read_only_with_no_network_and_no_system_libraries(bundle, tmp_path):
    start = bare_machine(bundle)
    own = *SMALL_RUN, "--backend", "samebits-cpu", "--backend", "simulated", "--simulate", "a100"
    summary = json.loads(run(*start, bundle / "samebits", *own, cwd=tmp_path))
    assert summary["verdict"] in ("exact", "rounding", "precision")
    assert attempt(*start, "touch", bundle / "file").returncode != 0


@needs_cuda
def test_the_cuda_worker_needs_no_library_of_the_toolkit(bundle):
    worker = bundle / "libexec/samebits/samebits-cuda-worker"
    assert [name for name in libraries_of(worker) if name.startswith("libcu")] == []
    assert run(worker, "--survey").startswith(("device\t", "none\t"))


def test_a_machine_that_cannot_load_it_is_told_what_it_needs(bundle, tmp_path):
    # As on an older system: the C library lacks a version that the program asks for.
    newer = shutil.copytree(bundle, tmp_path / "newer")
    program = newer / "bin/samebits"
    program.write_bytes(
        program.read_bytes()
        .replace(b"GLIBC_2.17\0", b"GLIBC_9.17\0")
        .replace(b"GLIBC_2.14\0", b"GLIBC_9.14\0")
    )
    done = attempt(newer / "samebits", "check", "report.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "GLIBC_9.1" in done.stderr
    assert re.search(r"needs Linux on \w+, glibc 2\.\d+ or later", done.stderr)


@pytest.fixture
def build_without_cuda(tmp_path):
    """The main build's installation, with the notes that a build without CUDA leaves."""
    notes = tmp_path / "build/kernels/cuda"
    notes.mkdir(parents=True)
    (notes / "release.txt").touch()
    (notes / "why_no_cuda.txt").write_text("nvcc was not found")
    shutil.copy(BUILD / "cmake_install.cmake", tmp_path / "build")
    return tmp_path / "build"


def test_packing_no_cuda_is_loud_or_refused(build_without_cuda, tmp_path):
    output = tmp_path / "out.tar.gz"
    done = attempt(SCRIPT, output, f"--build={build_without_cuda}", "--require-cuda")
    assert (done.returncode, output.exists()) == (2, False)
    assert "NO CUDA code: nvcc was not found" in done.stderr
    done = attempt(SCRIPT, "-o", output, "--build", build_without_cuda)
    assert (done.returncode, output.exists()) == (0, True)
    assert "WARNING: this build has NO CUDA code: nvcc was not found" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fast"], "there is no option --fast"),
        (["-o"], "-o needs a value"),
        (["-o", "absent/out.tar.gz"], "cannot write absent/out.tar.gz"),
        (["--build", "."], "is not a CMake build of samebits"),
    ],
)
def test_bad_usage_exits_2(arguments, message, tmp_path):
    done = attempt(SCRIPT, *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
