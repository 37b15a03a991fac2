"""`samebits doctor`, on this machine with parts of it taken away. Every GPU here is simulated."""

import json
import shutil
import sys

import pytest
import torch
from install_support import BUILD, SMALL_RUN, attempt, needs_cuda

import samebits as package


@pytest.fixture
def doctor(samebits, tmp_path):
    """The exit status and the checks by name, on a machine with no GPU and by default no Python."""

    def call(*arguments, **env):
        bare = {
            "SAMEBITS_SYSTEM_ROOT": tmp_path,
            "SAMEBITS_PYTHON": "/no/python",
            "SAMEBITS_RAY_PYTHON": None,
        }
        done = samebits("doctor", "--json", *arguments, env={**bare, **env})
        diagnosis = json.loads(done.stdout)
        assert done.returncode == (0 if diagnosis["ready"] else 1)
        return done.returncode, {check["name"]: check for check in diagnosis["checks"]}

    return call


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def fake_torch(folder, cuda=None):
    write(folder / "site/torch/version.py", f"__version__ = '2.10.0'\ncuda = {cuda!r}\n")
    write(folder / "site/torch/__init__.py", "raise ImportError('libmkl is gone')")
    return {
        "PYTHONPATH": folder / "site",
        "SAMEBITS_PYTHON": sys.executable,
        "SAMEBITS_CACHE_DIR": folder,
    }


def test_it_agrees_with_a_run(samebits, tmp_path):
    diagnosis = package.doctor()
    checks = {check["name"]: check for check in diagnosis["checks"]}
    assert samebits(*SMALL_RUN, "--backend", "*", "-o", "report.json").returncode == 0
    (run,) = json.loads((tmp_path / "report.json").read_text())["runs"]
    assert sorted(diagnosis["backends"]) == sorted(backend["name"] for backend in run["backends"])
    for skip in run["skips"]:
        assert checks[skip["family"]]["detail"] == skip["reason"]
    assert diagnosis["label"].startswith(run["machine"]["cpu"])
    assert torch.__version__ in checks["pytorch"]["detail"]
    assert sys.version.split()[0] in checks["python"]["detail"]
    assert checks["adapter"]["detail"].endswith("/adapter.so")
    for name in "installation", "cpu", "instruction-sets", "compiler", "adapter", "torch-cpu":
        assert checks[name]["status"] == "found"
    assert all(check.get("remedy") for check in checks.values() if check["status"] != "found")


def test_the_text_fits_a_screen_and_gives_each_reason_once(samebits, tmp_path):
    done = samebits("doctor", "--python", "/no/\033python", env={"SAMEBITS_SYSTEM_ROOT": tmp_path})
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[0]) == (1, "Not ready. Broken: python, pytorch and adapter.")
    assert done.stdout.count("cannot start /no/\\x1bpython") == 1
    assert lines[-1].startswith("Default label: ")
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


def test_a_python_is_optional_unless_it_is_named(doctor):
    status, checks = doctor()
    assert (status, checks["python"]["status"], checks["samebits-cpu"]["status"]) == (
        0,
        "missing",
        "found",
    )
    assert "--python" in checks["python"]["remedy"]
    status, checks = doctor("--python", "/no/python")
    assert (status, checks["python"]["status"]) == (1, "broken")


def test_a_pytorch_that_does_not_import_is_broken(doctor, tmp_path):
    status, checks = doctor(**fake_torch(tmp_path))
    assert (status, checks["python"]["status"], checks["pytorch"]["status"]) == (
        1,
        "found",
        "broken",
    )
    assert "libmkl is gone" in checks["pytorch"]["detail"]


def test_without_a_compiler_the_adapter_is_broken(doctor, tmp_path):
    status, checks = doctor(
        "--python", sys.executable, CXX="no-such-c++", SAMEBITS_CACHE_DIR=tmp_path
    )
    states = [checks[name]["status"] for name in ("pytorch", "compiler", "adapter")]
    assert (status, states) == (1, ["found", "missing", "broken"])
    assert "cannot start no-such-c++" in checks["compiler"]["detail"]
    assert "cannot compile C++20" in doctor(CXX="false")[1]["compiler"]["detail"]


def test_ray_is_found_with_its_version(doctor, tmp_path):
    assert "pip install ray" in doctor(PATH=tmp_path)[1]["ray"]["remedy"]
    write(tmp_path / "site/ray/__init__.py")
    write(tmp_path / "site/ray-2.1.0.dist-info/METADATA", "Name: ray\nVersion: 2.1.0\n")
    _, checks = doctor(SAMEBITS_RAY_PYTHON=sys.executable, PYTHONPATH=tmp_path / "site")
    assert checks["ray"]["detail"] == f"Ray 2.1.0, in {sys.executable}"


def test_a_gpu_without_a_driver_is_broken(doctor, tmp_path):
    for address in "0000:fe:00.0", "0000:ff:00.0":
        for name, value in {"vendor": "0x10de", "class": "0x030200", "device": "0x2330"}.items():
            write(tmp_path / "sys/bus/pci/devices" / address / name, value)
    status, checks = doctor(CUDA_VISIBLE_DEVICES="")
    assert (status, checks["nvidia-driver"]["status"]) == (1, "missing")
    assert checks["gpu"]["detail"].startswith(
        "2 x NVIDIA GPU 10de:2330 would go untested: no driver"
    )
    write(tmp_path / "sys/module/nvidia/version", "580.65.06\n")
    assert doctor()[1]["nvidia-driver"]["detail"] == "release 580.65.06"


@needs_cuda
@pytest.mark.parametrize(("cuda", "folder"), [("12.6", "cublas"), ("13.0", "cu13")])
def test_cublas_is_the_tested_pytorchs_own(doctor, tmp_path, cuda, folder):
    theirs = tmp_path / "site/nvidia" / folder / "lib" / f"libcublas.so.{cuda[:2]}"
    theirs.parent.mkdir(parents=True)
    shutil.copy(BUILD / "test-bin/libsimulated_cublas.so", theirs)
    _, checks = doctor(**fake_torch(tmp_path, cuda))
    assert checks["cublas-library"]["detail"] == f"cuBLAS 12.1.2, {theirs}"


@needs_cuda
def test_a_cublas_of_no_use_breaks_nothing(doctor, tmp_path):
    write(tmp_path / "libcublas.so.13", "junk")
    status, checks = doctor(SAMEBITS_CUBLAS="libcublas.so.13")
    assert (status, checks["cublas-library"]["status"]) == (0, "missing")
    assert f"{tmp_path}/libcublas.so.13 cannot be used" in checks["cublas-library"]["detail"]


def test_a_lost_part_is_named(tmp_path):
    (tmp_path / "bin").mkdir()
    program = shutil.copy(BUILD / "bin/samebits", tmp_path / "bin")
    done = attempt(program, "doctor", "--json")
    installation = json.loads(done.stdout)["checks"][0]
    assert (done.returncode, installation["status"]) == (1, "broken")
    assert (
        "lacks lib/libsamebits.so, libexec/samebits/samebits-cpu-worker" in installation["detail"]
    )
