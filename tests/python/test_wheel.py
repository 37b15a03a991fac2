"""A wheel that pip builds from a git URL, used after its sources are deleted."""

import json
import shutil
import sys
import tarfile
import venv

import pytest
from fake_machine import site_packages
from install_support import (
    BUILD,
    COLD,
    SMALL_RUN,
    SOURCE,
    assert_it_records,
    assert_licensed,
    assert_self_contained,
    attempt,
    bare_machine,
    needs_patchelf,
    run,
)

import samebits as package

pytest.importorskip("build.env")
pytest.importorskip("scikit_build_core")
pytestmark = needs_patchelf

# A compiler launcher that hands over the object that the main build has already made.
REUSE = """#!/usr/bin/env bash
command=("$@")
while (($#)); do case $1 in -o) object=$2 ;; -MF) depends=$2 ;; esac; shift; done
[[ -f $BUILT/$object ]] || exec "${command[@]}"
cp "$BUILT/$object" "$object" && echo "$object:" >"$depends"
"""
OWN_RUN = *SMALL_RUN, "--backend", "samebits-cpu"
JUDGE = """
import numpy, samebits
x = numpy.arange(100, dtype="float32")
kernels = numpy.sum, lambda x: x[1:-1].sum()
print(*(samebits.judge("sum", kernel, x).verdict for kernel in kernels))
"""


@pytest.fixture(scope="module")
def building(tmp_path_factory):
    """The variables for a build."""
    if COLD:
        return {}
    launcher = tmp_path_factory.mktemp("launcher") / "reuse"
    launcher.write_text(REUSE)
    launcher.chmod(0o755)
    return {
        "BUILT": BUILD,
        "CMAKE_CXX_COMPILER_LAUNCHER": launcher,
        "CMAKE_ARGS": "-DSAMEBITS_CUDA=OFF",  # test_bundle.py covers carrying it
    }


def tracked_files():
    done = attempt("git", "-C", SOURCE, "ls-files", "-z", "-co", "--exclude-standard")
    if done.returncode != 0:
        pytest.skip("this is not a git checkout")
    return [name for name in done.stdout.split("\0") if (SOURCE / name).is_file()]


@pytest.fixture(scope="module")
def dist(tmp_path_factory, building):
    """An sdist, and the wheel that `pip install git+URL` builds on its way."""
    folder = tmp_path_factory.mktemp("wheel")
    checkout, dist = folder / "checkout", folder / "dist"
    for name in tracked_files():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, checkout / name)
    git = "git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@localhost"
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "all")
    sdist = sys.executable, "-m", "build", "--sdist", "--no-isolation", "--skip-dependency-check"
    run(*sdist, "--outdir", dist, checkout, cwd=folder)
    wheel = sys.executable, "-m", "pip", "wheel", "--no-index", "--no-build-isolation"
    run(*wheel, "--no-cache-dir", "--wheel-dir", dist, f"git+{checkout.as_uri()}", env=building)
    shutil.rmtree(checkout)
    return dist


@pytest.fixture(scope="module")
def programs(dist):
    """The bin/ of a new virtual environment with the wheel, which sees this Python's packages."""
    (wheel,) = dist.glob("samebits-*-py3-none-linux_*.whl")
    prefix = dist.parent / "my env"
    venv.create(prefix, symlinks=True)
    folders = [folder for folder in sys.path if folder.endswith("-packages")]
    (site_packages(prefix) / "tested.pth").write_text("\n".join(folders))
    run(prefix / "bin/python", "-m", "pip", "install", "--no-index", "--ignore-installed", wheel)
    return prefix / "bin"


def test_the_command_the_module_and_the_library_work(programs, tmp_path):
    packages = site_packages(programs.parent)
    run(programs / "samebits", *SMALL_RUN, "-o", "report.json", cwd=tmp_path)
    assert "torch-cpu/" in (tmp_path / "report.json").read_text()
    check = "check", "report.json", "--allow-untested-gpu"
    assert run(programs / "python", "-m", "samebits", *check, cwd=tmp_path).startswith("Passed")
    nightly = programs / "samebits-nightly", "--allow-untested-gpu", *OWN_RUN[1:]
    assert "Passed" in run(*nightly, cwd=tmp_path)
    assert (packages / "samebits/_prefix/share/samebits/fleet/driver.py").is_file()
    assert run(programs / "python", "-c", JUDGE, cwd=tmp_path) == "exact bug\n"
    where = run(programs / "python", "-c", "import samebits; print(samebits.__file__)")
    assert where.startswith(str(packages))
    assert_self_contained(packages / "samebits/_prefix")
    assert_licensed(packages / f"samebits-{package.__version__}.dist-info/licenses")


def test_it_records_and_compares(programs, tmp_path):
    assert_it_records(programs / "samebits", tmp_path)


def test_the_sdist_lacks_no_file(dist):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert set(tracked_files()) - packed == set()


def test_it_works_where_the_systems_libraries_are_gone(programs, tmp_path):
    start = bare_machine(programs.parent)
    summary = json.loads(run(*start, programs / "samebits", *OWN_RUN, cwd=tmp_path))
    assert summary["verdict"] in ("exact", "rounding")
    assert run(*start, programs / "python", "-c", JUDGE) == "exact bug\n"


@pytest.mark.parametrize("ours_first", [False, True])
def test_another_packages_libraries_of_the_same_names_stay_apart(programs, tmp_path, ours_first):
    carried = site_packages(programs.parent) / "samebits/_prefix/lib/samebits"
    names = [file.name.replace("-samebits", "") for file in carried.iterdir()]
    names = [name for name in names if not name.startswith(("libz.", "libzstd."))]  # Python's own
    (tmp_path / "theirs.c").write_text("int theirs;")
    for name in names:
        run("cc", "-shared", f"-Wl,-soname,{name}", "theirs.c", "-o", name, cwd=tmp_path)
    libraries = "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-Wl,--disable-new-dtags"
    (tmp_path / "module.c").write_text("extern int theirs; int *use = &theirs;")
    link = *libraries, *(f"-l:{name}" for name in names)
    run("cc", "-shared", "-fPIC", "module.c", *link, "-o", "module.so", cwd=tmp_path)
    theirs = "import ctypes; ctypes.CDLL('./module.so')\n"
    program = JUDGE + theirs if ours_first else theirs + JUDGE
    assert run(programs / "python", "-c", program, cwd=tmp_path) == "exact bug\n"


def test_pytorch_still_loads_after_the_library(programs):
    program = "from samebits._library import library; library(); import torch; print(torch.ones(1))"
    assert run(programs / "python", "-c", program) == "tensor([1.])\n"
