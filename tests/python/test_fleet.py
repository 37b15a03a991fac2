"""`samebits fleet` on real Rays, which stay on loopback."""

import contextlib
import importlib.util
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from ray_cluster import ON_LOOPBACK, Cluster, free_port, processes_with, wait_until

import samebits as package
from samebits import _executable

SAMEBITS = os.path.abspath(_executable.executable())
NIGHTLY = _executable.CHECKOUT / "scripts" / "nightly"
SMALL = ["--quick", "--op", "sum", "--format", "float32", "--backend", "samebits-cpu"]
HOST = socket.gethostname()


@pytest.fixture(scope="module")
def ray_python():
    python = os.environ.get("SAMEBITS_RAY_PYTHON")
    if not python and not importlib.util.find_spec("ray"):
        pytest.skip("there is no Ray; name a Python that has it in SAMEBITS_RAY_PYTHON")
    return python or sys.executable


def absences(result):
    return {entry["name"]: (entry["why"], entry["detail"]) for entry in result["absent"]}


def names(result):
    return [machine["name"] for machine in result["machines"]]


def test_without_ray_the_install_line_is_given(samebits, tmp_path):
    (tmp_path / "ray.py").write_text("raise ImportError('hidden by the test')")
    done = samebits("fleet", env={"PYTHONPATH": tmp_path, "RAY_ADDRESS": None})
    assert (done.returncode, done.stdout) == (2, "")
    assert "hidden by the test" in done.stderr
    assert "pip install ray" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--op", "summ"], "summ"),
        (["--plant", "weeds"], "weeds"),
        (["-o", "nowhere/fleet.json"], "nowhere/fleet.json"),
        (["--node-reports", "/dev/null/nodes"], "/dev/null/nodes"),
        (["--address", "http://127.0.0.1:8265"], "not the dashboard's"),
    ],
)
def test_a_mistake_is_named_before_ray_is_sought(samebits, tmp_path, arguments, message):
    (tmp_path / "ray.py").write_text("raise ImportError")
    done = samebits("fleet", *arguments, env={"PYTHONPATH": tmp_path, "RAY_ADDRESS": None})
    assert done.returncode == 2
    assert message in done.stderr


def test_an_address_where_no_ray_answers(samebits, ray_python):
    env = {"SAMEBITS_RAY_PYTHON": ray_python, **ON_LOOPBACK}
    done = samebits("fleet", env={**env, "RAY_ADDRESS": f"127.0.0.1:{free_port()}"})
    assert done.returncode == 2
    assert "from RAY_ADDRESS" in done.stderr
    assert "refused" in done.stderr
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        done = samebits("fleet", "--address", address, "--connect-timeout", 0.5, env=env)
    assert done.returncode == 2
    assert f"cannot reach Ray at {address}: no answer within 0.5 s" in done.stderr


def test_a_local_ray_tests_this_machine_and_leaves_nothing(ray_python, tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setenv("SAMEBITS_RAY_PYTHON", ray_python)
    monkeypatch.setenv("STARTED_BY", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    selection = {"quick": True, "ops": "sum", "formats": "float32", "backends": "samebits-cpu"}
    result = package.fleet(label="desk", expect=[HOST, "other"], **selection)
    assert [(m["name"], m["label"]) for m in result["machines"]] == [(HOST, "desk")]
    assert list(absences(result)) == ["other"]
    wait_until(lambda: not processes_with(f"STARTED_BY={tmp_path}"), "Ray is gone", seconds=30)

    package.run("alone.json", **selection)
    through_ray, alone = (
        json.loads((tmp_path / name).read_text())["runs"][0]
        for name in ("samebits-fleet.json", "alone.json")
    )
    for part in "selection", "filters", "environment", "backends", "cases":
        assert through_ray.get(part) == alone.get(part)


def is_agent(process):
    with contextlib.suppress(OSError):
        words = Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
        return any(word.endswith((b"/agent.py", b"Agent")) for word in words[:3])


def test_killing_fleet_ends_a_local_ray_that_is_still_starting(ray_python, tmp_path):
    mark = f"STARTED_BY={tmp_path}"
    env = {**os.environ, "SAMEBITS_RAY_PYTHON": ray_python, "STARTED_BY": str(tmp_path)}
    command = [SAMEBITS, "fleet", "--address", "local", "--full"]
    with subprocess.Popen(command, env=env, cwd=tmp_path) as process:
        try:
            wait_until(lambda: any(map(is_agent, processes_with(mark))), "an agent is starting")
        finally:
            process.kill()
    wait_until(lambda: not processes_with(mark), "Ray is gone", seconds=20)


def test_a_local_ray_addresses_only_loopback(ray_python, tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    if not all(map(shutil.which, ["strace", "ip", "unshare"])):
        pytest.skip("this needs strace, ip and unshare")
    if subprocess.run([*isolated, "strace", "-o", os.devnull, "true"]).returncode != 0:
        pytest.skip("this system allows no network namespace, or no tracing")
    trace = ["strace", "-f", "--seccomp-bpf", "-s0", "-otrace", "-etrace=bind,connect,sendto"]
    fleet = [SAMEBITS, "fleet", "--address", "local", "--program", "false"]
    done = subprocess.run(
        [*isolated, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *trace, *fleet],
        env={**os.environ, "SAMEBITS_RAY_PYTHON": ray_python},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    calls = (tmp_path / "trace").read_text()
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]*)"', calls))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    # Its only node failed.
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{HOST}: failed: it exited with status 1" in done.stderr
    assert "no node gave a report" in done.stderr
    assert not (tmp_path / "samebits-fleet.json").exists()


@pytest.fixture(scope="module")
def cluster(ray_python):
    """For all the tests below, the last two of which kill its nodes. No node offers a CPU."""
    cluster = Cluster(ray_python, SAMEBITS)
    try:
        cluster.add("head", labels={"samebits-label": "a"}).wait_for_start()
        own = {"CUDA_VISIBLE_DEVICES": "3", "OMP_NUM_THREADS": "2"}
        cluster.add("gpu", own, num_gpus=1, labels={"samebits-label": "b"})
        for name in "third", "fourth", "fifth":
            cluster.add(name, node_name=name)
        for node in cluster.nodes.values():
            node.wait_for_start()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def nodes(cluster):
    for node in cluster.nodes.values():
        node.works()
    return cluster.nodes


@pytest.fixture
def start(cluster, tmp_path):
    started = []
    progress = (tmp_path / "progress").open("w")

    def start(*arguments):
        command = [SAMEBITS, "fleet", "--address", cluster.address, "-o", "fleet.json"]
        process = subprocess.Popen(
            [*command, "--node-reports", "nodes", *SMALL, *arguments],
            env={**os.environ, **cluster.environment, "STARTED_BY": str(tmp_path)},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=progress,
            text=True,
            start_new_session=True,
            # A shell ignores it in the jobs that it starts in the background.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()
    progress.close()
    print((tmp_path / "progress").read_text())


def result_of(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    return json.loads(output)


def wait_for_reports(tmp_path, count):
    wait_until(lambda: len(list(tmp_path.glob("nodes/*.json"))) == count, "nodes reported")


def test_a_night_runs_each_node_once_as_it_was_started(cluster, nodes, samebits, tmp_path):
    for key, node in nodes.items():
        seen = "${OMP_NUM_THREADS-unset} ${CUDA_VISIBLE_DEVICES-unset}"
        node.works(first=f"echo {key} {seen} >>{tmp_path}/seen")
    night = [NIGHTLY, "fleet", "--state", ".", "--night", "1", "--allow-untested-gpu", *SMALL]
    fleet = ["--address", cluster.address, "--node-reports", "nodes", "--html", "page.html"]
    env = {**os.environ, **cluster.environment, "SAMEBITS_EXECUTABLE": SAMEBITS}
    subprocess.run([*night, *fleet, "--label", "rest"], env=env, cwd=tmp_path, check=True)
    assert "5 machines" in (tmp_path / "nights/1/summary.md").read_text()
    result = json.loads(samebits("merge", "--json", "baseline.json.zst").stdout)
    assert result["absent"] == []
    assert "fourth" in (tmp_path / "page.html").read_text()
    assert {m["name"]: m["label"] for m in result["machines"]} == {
        f"{HOST} #1": "a",
        f"{HOST} #2": "b",
        **dict.fromkeys(["third", "fourth", "fifth"], "rest"),
    }
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "unset")
    assert sorted((tmp_path / "seen").read_text().splitlines()) == sorted(
        "gpu 2 3" if key == "gpu" else f"{key} unset {gpus}" for key in nodes
    )
    assert samebits("merge", "nodes", "-o", "again.json.zst").returncode == 0
    merged = tmp_path / "nights/1/nodes/ray.json.zst"
    assert (tmp_path / "again.json.zst").read_bytes() == merged.read_bytes()


def test_ctrl_c_keeps_what_has_come_and_the_earlier_file(nodes, start, samebits, tmp_path):
    (tmp_path / "fleet.json").write_text("last night")
    nodes["third"].hangs()
    nodes["fourth"].program.unlink()
    nodes["fifth"].does('echo "{" >"${@: -1}"')
    process = start()
    nodes["third"].wait_until_hanging()
    wait_until(lambda: (tmp_path / "progress").read_text().count(": failed") == 2, "two fail")
    wait_for_reports(tmp_path, 2)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    nodes["third"].wait_until_clean()
    assert (tmp_path / "fleet.json").read_text() == "last night"
    result = json.loads(samebits("merge", "--json", "interrupted-fleet.json").stdout)
    assert len(names(result)) == 2
    absent = absences(result)
    assert absent["third"] == ("slow", "it had not finished when fleet was interrupted")
    assert absent["fourth"][0] == absent["fifth"][0] == "failed"
    assert f"samebits is not there (tried {nodes['fourth'].program})" in absent["fourth"][1]
    assert "its report" in absent["fifth"][1]


def test_killing_fleet_leaves_no_process_on_a_node(nodes, start):
    for node in nodes.values():
        node.hangs()
    process = start()
    for node in nodes.values():
        node.wait_until_hanging()
    process.kill()
    for node in nodes.values():
        node.wait_until_clean()


def test_the_drivers_death_keeps_what_has_come(nodes, start, tmp_path):
    nodes["third"].hangs()
    process = start("--json")
    nodes["third"].wait_until_hanging()
    wait_for_reports(tmp_path, 4)
    (driver,) = set(processes_with(f"STARTED_BY={tmp_path}")) - {process.pid}
    os.kill(driver, signal.SIGKILL)
    result = result_of(process)
    assert len(names(result)) == 4
    why, detail = absences(result)["third"]
    assert why == "dead"
    assert "contact with the cluster was lost: Ray's driver was killed" in detail
    nodes["third"].wait_until_clean()


def test_a_dead_a_slow_and_a_failing_node(nodes, start, samebits):
    nodes["third"].hangs()
    nodes["fourth"].does(f"echo noise >&2; exec {SAMEBITS} run --newer")
    nodes["fifth"].hangs()
    process = start("--json", "--node-timeout", "8")
    nodes["fifth"].wait_until_hanging()
    nodes["fifth"].kill()
    nodes["third"].wait_until_hanging()
    result = result_of(process)
    assert names(result) == [f"{HOST} #1", f"{HOST} #2"]
    absent = absences(result)
    assert absent.pop("fifth")[0] == "dead"
    assert absent == {
        "third": ("slow", "it was stopped at the limit of 8 s"),
        "fourth": (
            "failed",
            "it exited with status 2: The following argument was not expected: --newer",
        ),
    }
    assert result["answer"].startswith(
        "Partial: 3 of 5 machines gave no report (1 dead, 1 slow and 1 failed)."
    )
    nodes["third"].wait_until_clean()
    nodes["fifth"].wait_until_clean()
    assert samebits("check", "fleet.json", "--allow-untested-gpu").returncode == 1


def test_the_heads_death_keeps_what_has_come(nodes, start, tmp_path):
    nodes["fifth"].kill()
    nodes["third"].hangs()
    process = start("--json")
    nodes["third"].wait_until_hanging()
    wait_for_reports(tmp_path, 3)
    nodes["head"].kill()
    result = result_of(process)
    assert len(names(result)) == 3
    absent = absences(result)
    assert absent["fifth"][0] == "dead"
    # Its reason depends on which part of Ray is the first to give up on the head.
    assert "third" in absent
