"""Signals and a full disk leave earlier files whole, no temporary file and no process."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from samebits import _executable

REPORT = Path(__file__).resolve().parents[2] / "examples/second-machine.json"
ENDINGS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
HANGING_RUN = ["run", "--plant", "hang", "--backend", "planted", "--op", "sum", "--quick"]


@pytest.fixture
def start(tmp_path):
    """Starts samebits in a session of its own, beside an earlier out.json."""
    started = []
    (tmp_path / "out.json").write_text("earlier")

    def call(*arguments, env=None, prepare=lambda: None):
        def as_from_a_terminal():
            for number in ENDINGS:
                signal.signal(number, signal.SIG_DFL)
            prepare()

        started.append(
            subprocess.Popen(
                [os.path.abspath(_executable.executable()), *map(str, arguments)],
                cwd=tmp_path,
                env={**_executable.environment(), **(env or {})},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                preexec_fn=as_from_a_terminal,
            )
        )
        return started[-1]

    yield call
    for process in started:
        for left in session_of(process):
            os.kill(left, signal.SIGKILL)
        process.communicate()


def session_of(process):
    """The names of its living processes, by id."""
    names = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _, rest = file.read_text().partition("(")[2].rpartition(")")
        except OSError:
            continue
        state, _, _, session = rest.split()[:4]
        if state != "Z" and int(session) == process.pid:
            names[int(file.parent.name)] = name
    return names


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def assert_untouched(folder):
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"out.json": "earlier"}


@pytest.mark.parametrize("number", ENDINGS)
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupted_run(start, tmp_path, number, send):
    run = start(*HANGING_RUN, "-o", "out.json")
    wait_until(lambda: len(session_of(run)) > 1)
    send(run.pid, number)
    assert run.wait() == -number
    assert not session_of(run)
    assert_untouched(tmp_path)


def test_a_killed_run_leaves_no_worker(start, tmp_path):
    run = start(*HANGING_RUN, "-o", "out.json")
    wait_until(lambda: len(session_of(run)) > 1)
    run.kill()
    wait_until(lambda: not session_of(run))
    assert_untouched(tmp_path)


def test_an_ignored_hangup_stays_ignored(start):
    run = start(*HANGING_RUN, prepare=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    wait_until(lambda: len(session_of(run)) > 1)
    run.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(0.3)


@pytest.mark.parametrize("number", ENDINGS)
def test_an_interrupt_while_writing(start, tmp_path, tmp_path_factory, number):
    fleet = tmp_path_factory.mktemp("fleet")
    for machine in range(30):
        text = REPORT.read_text().replace("second-machine", str(machine), 1)
        (fleet / f"{machine}.json").write_text(text)
    merge = start("merge", fleet, "-o", "out.json")

    def half_written():
        try:
            return any(file.stat().st_size for file in tmp_path.glob(".samebits-*"))
        except FileNotFoundError:
            return False

    wait_until(half_written)
    merge.send_signal(number)
    assert merge.wait() == -number
    assert_untouched(tmp_path)


def test_an_interrupt_ends_the_compiler_and_its_passes(start, tmp_path_factory):
    pytest.importorskip("torch")
    cache = tmp_path_factory.mktemp("cache")
    run = start("run", "--quick", "-o", "out.json", env={"SAMEBITS_CACHE_DIR": str(cache)})
    wait_until(lambda: list(cache.glob("*/build-*")) and len(session_of(run)) > 3)
    run.terminate()
    assert run.wait() == -signal.SIGTERM
    assert not session_of(run)
    assert not list(cache.glob("*/build-*"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "--quick", "--op", "sum", "--backend", "samebits-cpu", "-o", "out.json"],
        ["merge", REPORT, "-o", "out.json"],
        ["merge", REPORT, "-o", "new.json.zst"],
        ["check", REPORT, "--markdown", "out.json"],
    ],
    ids=["run", "merge", "compressed", "check"],
)
def test_a_write_that_finds_no_room(start, tmp_path, arguments):
    # A limit on file size fails a write halfway, as a full disk does, and needs no root.
    job = start(*arguments, prepare=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert job.wait() == 2
    assert f"cannot write {arguments[-1]}: File too large" in job.stderr.read()
    assert not session_of(job)
    assert_untouched(tmp_path)
