"""scripts/samebits on a simulated machine: see fake_machine.py."""

import os
import signal
import subprocess
import time

import pytest
from fake_machine import SOURCE, Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def python_tested_by(done):
    assert done.returncode == 0
    return done.stdout.splitlines()[0]


def test_builds_then_passes_on_arguments_folder_and_status(machine):
    done = machine.run("check", "a b", "", "*", STATUS="1")
    _, program, folder, *arguments = done.stdout.splitlines()
    assert done.returncode == 1
    assert program == str(machine.checkout / "scripts" / "samebits")
    assert (folder, arguments) == (str(machine.folder), ["check", "a b", "", "*"])
    assert "building" in done.stderr
    assert machine.calls("apt-get") == []


def test_is_quiet_once_built_and_rebuilds_after_a_change(machine):
    machine.run("run")
    assert machine.run("run").stderr == ""
    assert (len(machine.calls("compile")), len(machine.calls("pip"))) == (1, 1)
    (machine.checkout / "program.sh").write_text("#!/usr/bin/env bash\necho changed\n")
    assert machine.run("run").stdout == "changed\n"


def test_a_failed_build_exits_2_with_the_log_and_runs_nothing_stale(machine):
    machine.run("check")
    (machine.checkout / "program.sh").touch()
    done = machine.run("check", BROKEN="compile")
    assert (done.returncode, done.stdout) == (2, "")
    assert "compile is down" in done.stderr
    assert "compile is down" in (machine.checkout / ".cache" / "setup.log").read_text()


def test_a_state_folder_that_cannot_be_made_exits_2(machine):
    (machine.checkout / ".cache").touch()
    done = machine.run("check")
    assert done.returncode == 2
    assert "cannot create" in done.stderr


def test_two_starts_at_once_set_up_once(machine):
    processes = [machine.start("run", COMPILE_SECONDS="1") for _ in range(2)]
    for process in processes:
        process.communicate(timeout=120)
        assert process.returncode == 0
    assert (len(machine.calls("compile")), len(machine.calls("pip"))) == (1, 1)


def test_an_interrupted_install_is_redone(machine):
    machine.script("micromamba", 'mkdir -p "$4/bin"; touch "$MACHINE/begun"; sleep 100')
    process = machine.start("run", BROKEN="index")
    while not (machine.folder / "begun").exists():
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert machine.run("run").returncode == 0
    assert machine.torch_in_venv() == "index"


def test_a_moved_checkout_sets_up_again(machine):
    python = machine.user_environment("mine")
    machine.run("run", python=python)
    machine.checkout = machine.checkout.rename(machine.folder / "moved")
    assert machine.run("run", python=python).returncode == 0
    assert machine.torch_in_venv() == "mine"


@pytest.mark.parametrize(("user", "sudo"), [("0", "without sudo"), ("1000", "needs sudo")])
def test_announces_and_installs_only_missing_packages(machine, user, sudo):
    machine.lack("mpfr.h", "xxhash.h", "gmock.h")
    machine.provide("sudo")
    done = machine.run("--help", USER_ID=user)
    assert done.returncode == 0
    first_line = done.stderr.splitlines()[0]
    assert "libmpfr-dev libxxhash-dev (7 MB to download, 30 MB on disk;" in first_line
    assert sudo in first_line
    assert machine.calls("apt-get")[-1].endswith("recommends libmpfr-dev libxxhash-dev")
    assert bool(machine.calls("sudo")) == (user != "0")


def test_without_a_terminal_no_password_is_asked_for(machine):
    machine.lack("mpfr.h")
    machine.provide("sudo")
    done = machine.run("run", USER_ID="1000", BROKEN="sudo")
    assert done.returncode == 2
    assert "sudo apt-get install libmpfr-dev" in done.stderr
    assert machine.calls("sudo") == ["sudo -n true"]


def test_a_failure_of_apt_is_shown(machine):
    machine.lack("mpfr.h")
    done = machine.run("run", BROKEN="apt-get")
    assert done.returncode == 2
    assert "apt-get is down" in done.stderr
    assert machine.calls("compile") == []


@pytest.mark.parametrize(
    ("managers", "line"),
    [
        (["dnf"], "sudo dnf install mpfr-devel\n"),
        (["pacman"], "sudo pacman -S --needed mpfr\n"),
        ([], "libmpfr-dev (Debian's names"),
    ],
)
def test_other_systems_get_their_install_line(machine, managers, line):
    machine.lack("mpfr.h")
    (machine.bin / "apt-get").unlink()
    machine.provide(*managers)
    done = machine.run("run")
    assert done.returncode == 2
    assert line in done.stderr


def test_ubuntu_22_04_is_not_asked_for_packages_that_it_lacks(machine):
    machine.lack("toml.h", "highway.h", "zstd.h")
    (machine.folder / "etc").mkdir()
    (machine.folder / "etc/os-release").write_text("UBUNTU_CODENAME=jammy\n")
    done = machine.run("--help", SAMEBITS_SYSTEM_ROOT=str(machine.folder))
    assert "lacks Highway 1.0 and toml++" in done.stderr
    assert machine.calls("apt-get")[-1].endswith("recommends libzstd-dev")


def test_doctor_looks_at_the_python_that_a_run_would_test_and_downloads_none(machine):
    assert python_tested_by(machine.run("doctor")) == ""
    assert python_tested_by(machine.run("doctor", SAMEBITS_PYTHON="/no/python")) == "/no/python"
    assert machine.calls("pip") == []
    installed = python_tested_by(machine.run("run"))
    assert python_tested_by(machine.run("doctor")) == installed


def test_only_a_real_run_downloads_pytorch(machine):
    commands = "merge a", "check run", "--help", "--version", "", "run --list", "run --help"
    for command in (*commands, "run --python x", "run --quick --python=x", "fleet --address auto"):
        assert python_tested_by(machine.run(*command.split())) == ""
    assert python_tested_by(machine.run("fleet", RAY_ADDRESS="auto")) == ""
    assert machine.calls("pip") == []
    assert python_tested_by(machine.run("fleet", "--address", "local", RAY_ADDRESS="auto")) != ""


@pytest.mark.parametrize(
    ("settings", "source", "announced"),
    [
        ({}, "index", "own CPU build"),
        ({"BROKEN": "index"}, "conda", "conda-forge's CPU build"),
        ({"SAMEBITS_TORCH_CPU_INDEX": ""}, "conda", "conda-forge's CPU build"),
        ({"BROKEN": "index micromamba"}, "pypi", "no CPU build can be had (about 3 GB"),
        ({"SAMEBITS_TORCH_BUILD": "cuda"}, "pypi", "CUDA build"),
    ],
)
def test_installs_the_first_build_that_can_be_had(machine, settings, source, announced):
    machine.provide("micromamba")
    done = machine.run("run", **settings)
    assert announced in done.stderr
    assert machine.torch_in_venv() == source
    prefix = os.path.dirname(os.path.dirname(python_tested_by(done)))
    assert (machine.checkout / ".venv").samefile(prefix)
    assert all("torch==2.14.1" in call for call in machine.calls("pip"))
    for call in machine.calls("micromamba"):
        assert "--override-channels --channel conda-forge" in call
        assert "pytorch=2.14.1=cpu_*" in call


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"BROKEN": "index pypi"}, "pypi is down"),
        ({"SAMEBITS_TORCH_BUILD": "rocm"}, "must be cpu or cuda"),
        ({"SAMEBITS_PYTHON": "/no/python"}, "not a Python with PyTorch: /no/python"),
    ],
)
def test_exits_2_if_pytorch_cannot_be_had(machine, settings, message):
    done = machine.run("run", **settings)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_follows_path_without_touching_the_users_environment(machine):
    first, second = machine.user_environment("first"), machine.user_environment("second")
    files = set(first.parents[1].rglob("*"))
    own = python_tested_by(machine.run("run"))
    for python, source in (first, "first"), (second, "second"), (None, "index"), (first, "first"):
        assert python_tested_by(machine.run("run", python=python)) == str(python or own)
        assert machine.torch_in_venv() == source
    assert len(machine.calls("pip")) == 1
    assert set(first.parents[1].rglob("*")) == files


def test_activating_venv_changes_nothing(machine):
    activated = machine.checkout / ".venv" / "bin" / "python3"
    for python in None, machine.user_environment("mine"):
        expected = python_tested_by(machine.run("run", python=python))
        target = os.readlink(machine.checkout / ".venv")
        assert python_tested_by(machine.run("run", python=activated)) == expected
        assert os.readlink(machine.checkout / ".venv") == target


def test_a_folder_named_torch_is_not_pytorch(machine):
    (machine.folder / "torch").mkdir()
    machine.run("run", PYTHONPATH=str(machine.folder))
    assert machine.torch_in_venv() == "index"


def test_the_users_own_venv_folder_is_left_alone(machine):
    (machine.checkout / ".venv").mkdir()
    done = machine.run("run")
    assert done.returncode == 0
    assert ".venv is your own" in done.stderr
    assert list((machine.checkout / ".venv").iterdir()) == []


@pytest.mark.parametrize(
    ("vendor", "kind", "found"),
    [("0x10de", "0x030200", True), ("0x10de", "0x040300", False), ("0x8086", "0x030000", False)],
)
def test_finds_a_gpu_that_has_no_driver(tmp_path, vendor, kind, found):
    device = tmp_path / "sys/bus/pci/devices/0000:01:00.0"
    device.mkdir(parents=True)
    (device / "vendor").write_text(f"{vendor}\n")
    (device / "class").write_text(f"{kind}\n")
    script = 'source "$0"; has_nvidia_gpu "$1"'
    done = subprocess.run(["bash", "-c", script, SOURCE / "scripts/lib/torch.sh", tmp_path])
    assert done.returncode == (0 if found else 1)
