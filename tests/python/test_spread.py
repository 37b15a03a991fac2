"""`samebits spread` as a command. A stand-in for PyTorch keeps most of these quick."""

import json
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from audit_support import PYTHON, needs_torch

import samebits as package
from samebits import _executable

EXAMPLE = Path(__file__).parents[2] / "examples/spread/train.py"
# Hands a loss to the start-up package as a framework's module does.
STAND_IN = """
import ctypes, os, sys
from _samebits_startup import library

def train(loss, rank=0):
    value = ctypes.c_float(loss)
    if library.RUN:
        library.nudge("float32", ctypes.addressof(value), 1)
    library.note_pass(rank, "float32", ctypes.addressof(value))
    return value.value
"""


def command(text):
    return [sys.executable, "-c", STAND_IN + textwrap.dedent(text)]


def spread(samebits, text, *flags, status=0):
    done = samebits("spread", "--json", *flags, "--", *command(text))
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status == 2 else json.loads(done.stdout)


@needs_torch
def test_the_example_tells_another_instruction_set_from_wrong_labels(samebits, tmp_path):
    def printed(*arguments, **variables):
        environment = {**_executable.environment(), "OMP_NUM_THREADS": "1", **variables}
        return subprocess.check_output([PYTHON, EXAMPLE, *arguments], env=environment, text=True)

    (tmp_path / "wrong.txt").write_text(printed("--mislabel"))
    other = float(printed(ATEN_CPU_CAPABILITY="default").split()[-1].rstrip("%"))
    flags = ["-n", 4, "--metric", "accuracy", "--against", "wrong.txt"]
    done = samebits("spread", "--json", *flags, "--", PYTHON, EXAMPLE, env={"OMP_NUM_THREADS": 1})
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert (result["verdict"], result["unusual"], result["repeatable"]) == ("unproven", True, True)
    assert result["spread"]["deviation"] > 0
    assert result["usual"]["low"] < other < result["usual"]["high"]


def test_the_summary_has_none_of_the_scripts_output(samebits):
    script = command("train(0.3); print('chatter'); print('chatter', file=sys.stderr)")
    done = samebits("spread", "--against", "0.3000", "--", *script)
    assert done.returncode == 0
    assert done.stdout.startswith("0.3 is usual")
    assert "chatter" not in done.stdout + done.stderr
    assert len(done.stderr.splitlines()) == 10


def test_the_final_loss_is_the_printed_one_unless_that_is_the_last_pass_rounded(samebits):
    rounded = spread(samebits, "print(f'loss {train(0.3):.2f}')")
    assert rounded["printed"] is None
    assert rounded["verdict"] is None
    assert 0 < rounded["spread"]["deviation"] < 1e-7
    mean = spread(samebits, "train(0.3); print('mean loss: 0.45')", "--against", "0.45")
    assert (mean["printed"], mean["verdict"]) == ("mean loss: 0.45", "rounding")


def test_a_figure_may_be_logged_or_negative_or_follow_the_end_of_input(samebits):
    script = "train(0.3); sys.stdin.read(); import logging; logging.warning('reward=-12.50')"
    assert spread(samebits, script, "--metric", "reward", "--against", "-12.5")["unusual"] is False


def test_an_unseeded_script_is_not_called_rounding(samebits):
    script = "import random; train(1 + random.random())"
    result = spread(samebits, script, "--against", "1.500")
    assert (result["verdict"], result["repeatable"]) == ("unproven", False)
    assert "unseeded" in result["warnings"][0]
    spread(samebits, script, "--strict", status=1)


def test_the_lowest_rank_has_the_final_loss(samebits):
    script = "child = os.fork(); train(0.75 if child else 0.375, bool(child)); child and os.wait()"
    assert spread(samebits, script, "-n", 2)["unnudged"] == [0.375, 0.375]


@pytest.mark.parametrize(
    ("script", "flags", "words"),
    [
        ("train(0.3); print('so far'); 1 / 0", [], ["status 1", "so far", "ZeroDivisionError"]),
        ("train(0.3); sys.exit(library.RUN == 2)", [], ["nudged run 2 of 8 exited"]),
        ("print('loss 0.3')", [], ["nothing to nudge"]),
        ("train(1.0)", [], ["no weight or gradient"]),
        ("train(0.3); print('acc 3')", ["--metric", "f1"], ['no number for "f1"', "acc 3"]),
        ("train(0.3); train(float('nan'))", [], ["ended with nan"]),
        ("train(0.3); print('loss', 'inf' if library.RUN else 2)", [], ["diverges"]),
        ("os.path.exists('saved') or train(0.3); open('saved', 'w')", [], ["checkpoint"]),
        ("child = os.fork(); train(0.3); child and os.wait()", [], ["several processes"]),
    ],
)
def test_a_run_that_shows_nothing_exits_2(samebits, script, flags, words):
    complaint = spread(samebits, script, *flags, status=2)
    assert all(word in complaint for word in words), complaint


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-n", "1"], "2 to 1000"),
        (["-n", "8x"], "2 to 1000"),
        (["--against", "91,5"], "neither a number"),
        (["--against", "notes.txt"], 'no number for "loss"'),
        (["--against", "a.trace"], "not text"),
        (["--metric", "acc ("], "regular expression"),
    ],
)
def test_bad_usage_is_refused_before_any_run(samebits, tmp_path, flags, words):
    (tmp_path / "notes.txt").write_text("no figure")
    (tmp_path / "a.trace").write_bytes(b"\0loss 3")
    assert words in spread(samebits, "open('ran', 'w')", *flags, status=2)
    assert not (tmp_path / "ran").exists()


def test_an_interrupt_ends_all_runs_even_if_the_script_catches_it(tmp_path):
    script = """
        import signal, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        train(0.3); open('ready', 'w'); time.sleep(60)"""
    arguments = [Path(_executable.executable()).absolute(), "spread", "--", *command(script)]
    environment = {**_executable.environment(), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(arguments, cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as run:
        while not (tmp_path / "ready").exists() and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGTERM)
        assert b"was interrupted" in run.communicate(timeout=30)[1]
    assert [file.name for file in tmp_path.iterdir()] == ["ready"]


def test_python_returns_an_unusual_figure():
    script = command("train(0.3); print('accuracy: 91.5%')")
    result = package.spread(script, runs=2, metric="accuracy", against=90.0)
    assert (result["standing"], result["nudged"]) == ("unusual", [91.5, 91.5])
