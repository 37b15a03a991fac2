"""How `samebits audit` starts a command, and what it says when the hook cannot get in."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from audit_support import PYTHON, needs_torch

from samebits import _executable

PRODUCT = "import torch; torch.ones(3, 3).mm(torch.ones(3, 3))"


def start(folder, *command):
    return subprocess.Popen(
        [os.path.abspath(_executable.executable()), "audit", "--", *command],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def fake_torch(folder, version):
    (folder / "torch").mkdir()
    (folder / "torch/__init__.py").write_text("")
    (folder / "torch/version.py").write_text(f"__version__ = '{version}'\n")


def test_the_command_has_the_users_streams(tmp_path):
    output, _ = start(tmp_path, "cat").communicate("hello\n")
    assert output.startswith("hello\n")


def test_with_json_the_commands_output_goes_to_standard_error(samebits):
    done = samebits("audit", "--json", "--", "echo", "hello")
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (2, False)
    assert done.stderr.startswith("hello\n")


def test_a_signal_reaches_the_command_and_the_summary_still_comes(tmp_path):
    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    with start(tmp_path, "sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGTERM)
        assert "exited with status 7" in process.stdout.read()
    assert process.returncode == 2


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-program"], "cannot start no-such-program"),
        (["train.py"], "name its Python first"),
        (["sh", "-c", "kill -SEGV $$"], "SIGSEGV"),
        (["sh", "-c", "kill -TERM $$"], "SIGTERM"),
    ],
)
def test_a_command_that_fails_is_exit_2(samebits, command, words):
    done = samebits("audit", "--", *command)
    assert done.returncode == 2
    assert words in done.stdout + done.stderr


def test_preparing_does_not_pass_for_an_audit(samebits):
    done = samebits("audit", "--prepare", "python", "--", "false")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--prepare audits nothing" in done.stderr


def test_the_users_path_and_sitecustomize_work_as_before(samebits, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/sitecustomize.py").write_text("WHOSE = 'mine'")
    program = """import sys, sitecustomize, importlib.util as u
print(sys.path, sitecustomize.WHOSE, bool(u.find_spec('torch')), 'torch' in sys.modules)"""
    env = {"PYTHONPATH": str(tmp_path / "mine")}
    plain = subprocess.check_output([PYTHON, "-c", program], env={**os.environ, **env}, text=True)
    assert samebits("audit", "--", PYTHON, "-c", program, env=env).stdout.startswith(plain)


def test_too_old_a_torch_stops_the_program(samebits, tmp_path):
    fake_torch(tmp_path, "2.5.1")
    done = samebits("audit", "--", PYTHON, "-c", "import torch; print('went on')")
    assert (done.returncode, done.stdout) == (2, "")
    assert "PyTorch 2.5.1, which is too old" in done.stderr


@needs_torch
def test_without_a_compiler_even_a_forgiving_script_fails(samebits, tmp_path):
    env = {"CXX": "no-such-compiler", "SAMEBITS_CACHE_DIR": tmp_path / "cache"}
    done = samebits("audit", "--", "sh", "-c", '"$0" -c "$1"; true', PYTHON, PRODUCT, env=env)
    assert done.returncode == 2
    assert "the hook needs a compiler" in done.stderr


@needs_torch
def test_a_child_that_cannot_load_the_hook_fails_the_audit_but_not_its_summary(samebits, tmp_path):
    (tmp_path / "old").mkdir()
    fake_torch(tmp_path / "old", "2.5.1")
    script = '"$0" -c "$1"; cd old; "$0" -c "import torch"; true'
    done = samebits("audit", "--json", "--", "sh", "-c", script, PYTHON, PRODUCT)
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (2, False)
    assert "aten::mm" in done.stdout
    assert "PyTorch 2.5.1, which is too old" in done.stderr


@needs_torch
def test_children_are_audited_or_named(samebits, tmp_path):
    (tmp_path / "first.py").write_text(
        f"import importlib.util, os; importlib.util.find_spec('torch'); {PRODUCT}; os._exit(0)"
    )
    script = '"$0" -m first & "$0" -I -c "import torch, time; time.sleep(2)"; wait'
    flags = "--json", "--calls", "calls.jsonl"
    done = samebits("audit", *flags, "--", "sh", "-c", script, PYTHON)
    assert done.returncode == 0, done.stderr
    assert '"aten::mm"' in (tmp_path / "calls.jsonl").read_text()
    [unseen] = json.loads(done.stdout)["unseen"]
    assert (unseen["kind"], unseen["count"]) == ("other processes", 1)
    assert unseen["examples"][0].startswith(Path(PYTHON).name + " -I")


@needs_torch
def test_a_process_that_outlives_the_command_is_named(samebits, tmp_path):
    (tmp_path / "late.py").write_text(
        "import torch\ntorch.eye(2).sum()\nopen('ready', 'w').close()\nopen('leave').close()"
    )
    os.mkfifo(tmp_path / "ready")
    os.mkfifo(tmp_path / "leave")
    done = samebits(
        "audit", "--json", "--", "sh", "-c", '"$0" late.py >log 2>&1 & cat ready', PYTHON
    )
    (tmp_path / "leave").write_text("")
    [unseen] = json.loads(done.stdout)["unseen"]
    assert unseen["examples"][0].endswith("late.py (still running when the command ended)")
