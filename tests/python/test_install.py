"""`cmake --install` and find_package(samebits), as another project would use them."""

import json
import os
import sys

import pytest
from install_support import BUILD, SOURCE, assert_it_records, run

EXAMPLE = SOURCE / "examples" / "cpp"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing, since nothing in it may depend on where it is."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my prefix")


def configure(prefix, build):
    options = f"-Dsamebits_ROOT={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    run("cmake", "-GNinja", "-S", EXAMPLE, "-B", build, *options)


def test_the_example_builds_against_an_installation_and_passes(prefix, tmp_path):
    configure(prefix, tmp_path)
    run("cmake", "--build", tmp_path)
    assert "[  PASSED  ] 5 tests" in run(tmp_path / "kernels_test")


def test_the_build_tree_is_found_too(tmp_path):
    configure(BUILD, tmp_path)
    assert str(BUILD / "lib" / "libsamebits.so") in (tmp_path / "build.ninja").read_text()


def test_the_installed_program_has_all_its_parts(prefix, tmp_path):
    for folder in "libexec/samebits", "share/samebits/kernels/torch/adapter":
        assert set(os.listdir(prefix / folder)) == set(os.listdir(BUILD / folder))
    filters = "--quick", "--op", "dot", "--format", "float32", "--backend", "samebits-cpu"
    summary = json.loads(run(prefix / "bin" / "samebits", "run", "--json", *filters, cwd=tmp_path))
    assert summary["verdict"] in ("exact", "rounding")


def test_it_records_and_compares(prefix, tmp_path):
    assert_it_records(prefix / "bin/samebits", tmp_path)


def test_the_python_package_finds_the_prefix_that_it_lies_in(prefix):
    program = """import numpy, samebits
print(samebits._executable.executable(), samebits.judge("sum", numpy.sum, numpy.ones(9)).verdict)"""
    output = run(sys.executable, "-c", program, env={"PYTHONPATH": prefix / "lib/python"})
    assert output == f"{prefix / 'bin/samebits'} exact\n"


def test_the_library_shows_only_its_c_functions():
    listing = run("nm", "--dynamic", "--defined-only", BUILD / "lib" / "libsamebits.so")
    names = [line.split()[-1] for line in listing.splitlines()]
    assert "samebits_judge" in names
    assert [name for name in names if not name.startswith("samebits_")] == []
