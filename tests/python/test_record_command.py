"""`samebits record` itself: its status, its summary, and the trace when things go wrong."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from record_support import SNAPSHOTS, answer, diff, record

import samebits as package
from samebits import _executable


@pytest.fixture
def loop(tmp_path):
    """A command that needs the number of its steps."""
    (tmp_path / "loop.py").write_text(SNAPSHOTS)
    return sys.executable, str(tmp_path / "loop.py")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(_executable.PACKAGE.parent))


def start(folder, *arguments, through=(), **options):
    return subprocess.Popen(
        [*through, os.path.abspath(_executable.executable()), "record", *arguments],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def shared_steps(samebits, loop, cut, steps):
    """Of a trace that was cut, with a whole one, from which it must not differ."""
    record(samebits, "whole.trace", *loop, steps)
    outcome = diff(samebits, cut, "whole.trace")
    assert answer(outcome) == ("identical", None)
    assert "stopped-earlier" in [aside["kind"] for aside in outcome["apart"]]
    return outcome["compared"][0]["steps"], outcome["unread"]


def test_stdout_is_the_commands_and_the_summary_goes_to_stderr(samebits, loop):
    done = record(samebits, "a.trace", *loop, 3)
    assert done.stdout == "trained\n"
    assert done.stderr.startswith("Recorded 3 steps in 1 part to a.trace (")


def test_with_json_stdout_is_one_object(samebits, loop, tmp_path):
    done = record(samebits, "a.trace", *loop, 3, flags=["--json"])
    summary = json.loads(done.stdout)
    assert (summary["steps"], summary["status"], summary["problem"]) == (3, 0, None)
    assert summary["bytes"] == (tmp_path / "a.trace").stat().st_size
    assert done.stderr.startswith("trained\n")


@pytest.mark.parametrize(("ending", "status"), [("exit 1", 1), ("exit 7", 7), ("kill $$", 143)])
def test_the_commands_status_is_passed_on(samebits, loop, ending, status):
    done = record(samebits, "a.trace", "sh", "-c", f'"$0" "$1" 2; {ending}', *loop, status=status)
    assert "Recorded 2 steps" in done.stderr


def test_recording_nothing_is_no_success(samebits):
    assert "nothing was recorded" in record(samebits, "a.trace", "true", status=2).stderr
    assert "nothing was recorded" in record(samebits, "a.trace", "false", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "true"], "name a trace and a command"),
        (["-o", "a.trace"], "name a trace and a command"),
        (["-o", "absent/a.trace", "--", "true"], "cannot write absent/a.trace"),
        (["-o", ".", "--", "true"], "Is a directory"),
        (["-o", "/dev/null", "--", "true"], "a pipe or a device"),
        (["-o", "loop.py", "--", "python", "loop.py"], "would overwrite loop.py"),
        (["-o", "loop.py", "--", "python", "-m", "loop"], "loop.py is no trace"),
        (["-o", "a.trace", "--", "no-such-program"], "cannot start no-such-program"),
        *(
            (["-o", "a.trace", "--judge", steps, "--", "true"], "--judge takes")
            for steps in ["0", "3,", "9-7", "1-", "x", "1-2-3", "9" * 20]
        ),
    ],
)
def test_bad_usage_leaves_every_file_as_it_was(samebits, loop, tmp_path, arguments, words):
    done = samebits("record", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"loop.py": SNAPSHOTS}


def test_an_older_trace_is_replaced_only_once_the_command_runs(samebits, loop, tmp_path):
    trace = tmp_path / "a.trace"
    record(samebits, trace, *loop, 2)
    trace.chmod(0o600)
    older = trace.read_bytes()
    record(samebits, trace, "no-such-program", status=2)
    assert trace.read_bytes() == older
    (tmp_path / "link").symlink_to("a.trace")
    record(samebits, "link", *loop, 5)
    assert diff(samebits, trace, trace)["compared"][0]["steps"] == 5
    assert trace.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["a.trace", "link", "loop.py"]


def test_only_variables_that_affect_the_results_are_kept(samebits, loop, tmp_path):
    env = {"API_TOKEN": "private-words", "MKL_CBWR": "COMPATIBLE", "PYTHONHASHSEED": "424242"}
    record(samebits, "a.trace", *loop, 1, env=env)
    held = (tmp_path / "a.trace").read_bytes()
    assert [value.encode() in held for value in env.values()] == [False, True, True]


@pytest.mark.parametrize("victim", ["record", "command"])
def test_every_whole_step_outlasts_kill_9(samebits, loop, tmp_path, victim):
    script = SNAPSHOTS + "import os; print(os.getpid(), flush=True); input()"
    (tmp_path / "loop.py").write_text(script)
    with start(tmp_path, "-o", "cut.trace", "--", *loop, "40") as process:
        assert process.stdout.readline() == "trained\n"
        command = int(process.stdout.readline())
        os.kill(process.pid if victim == "record" else command, signal.SIGKILL)
        assert process.wait() == (-9 if victim == "record" else 137)
    (tmp_path / "loop.py").write_text(SNAPSHOTS)
    assert shared_steps(samebits, loop, "cut.trace", 50)[0] == 40


def assert_ran_out_of_room(samebits, loop, process, cause):
    output, errors = process.communicate()
    assert (process.returncode, output) == (2, "trained\n"), errors
    assert "samebits: the trace is incomplete: cannot write" in errors.splitlines()[-1]
    assert f"cut.trace: {cause}" in errors.splitlines()[-1]
    steps, unread = shared_steps(samebits, loop, "cut.trace", 1000)
    assert 10 < steps < 1000
    assert f"Recorded {steps} steps" in errors
    assert unread


def test_a_limit_on_the_files_size_stops_the_recording_but_not_the_training(
    samebits, loop, tmp_path
):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    process = start(tmp_path, "-o", "cut.trace", "--", *loop, "1000", preexec_fn=limit)
    assert_ran_out_of_room(samebits, loop, process, "File too large")


def test_so_does_a_full_disk(samebits, loop, tmp_path):
    unshare = "unshare", "--map-root-user", "--mount"
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make namespaces")
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=20k none disk && "$@"; s=$?; cp disk/cut.trace .; exit $s'
    through = *unshare, "sh", "-c", script, "sh"
    process = start(tmp_path, "-o", "disk/cut.trace", "--", *loop, "1000", through=through)
    assert_ran_out_of_room(samebits, loop, process, "No space left on device")


def test_a_trace_that_the_command_deletes_is_no_success(samebits, loop):
    done = record(samebits, "a.trace", "sh", "-c", '"$0" "$1" 2; rm a.trace', *loop, status=2)
    assert "it was moved or replaced" in done.stderr


def test_two_recordings_to_one_name_do_not_mix(loop, tmp_path):
    def waiting(steps):
        script = f'echo ready; read go; "$0" "$1" {steps}'
        process = start(tmp_path, "-o", "a.trace", "--", "sh", "-c", script, *loop)
        assert process.stdout.readline() == "ready\n"
        return process

    first, second = waiting(3), waiting(5)
    assert "it was moved or replaced" in first.communicate("\n")[1]
    assert "Recorded 5 steps in 1 part" in second.communicate("\n")[1]
    assert (first.returncode, second.returncode) == (2, 0)


def test_diff_names_what_is_wrong_with_a_file(samebits, loop, tmp_path):
    record(samebits, "a.trace", *loop, 20)
    flipped = bytearray((tmp_path / "a.trace").read_bytes())
    flipped[-500] ^= 4
    (tmp_path / "b.trace").write_bytes(flipped)
    for other, words in ("b.trace", "is damaged at byte"), ("loop.py", "is not a samebits trace"):
        done = samebits("diff", "a.trace", other)
        assert (done.returncode, done.stdout) == (2, "")
        assert f"{other} {words}" in done.stderr
    assert "it is a trace" in samebits("check", "a.trace").stderr


def test_python_records_and_compares(loop, tmp_path):
    a, b = tmp_path / "a.trace", tmp_path / "b.trace"
    assert package.record(a, [*loop, "4"], judge=[1, 3], name="here")["steps"] == 4
    failed = package.record(b, ["sh", "-c", '"$0" "$1" 4; exit 2', *loop])
    assert (failed["status"], failed["failure"]) == (2, "exited with status 2")
    assert package.diff(a, b, html=tmp_path / "page.html")["verdict"] == "identical"
    assert (tmp_path / "page.html").is_file()
    with pytest.raises(package.Error, match="nothing was recorded"):
        package.record(a, ["true"])
    with pytest.raises(package.Error, match="is not a samebits trace"):
        package.diff(loop[1], b)
