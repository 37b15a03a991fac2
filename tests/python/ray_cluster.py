"""A real Ray cluster on loopback, each of whose nodes runs a script that a test can rewrite.

Run as a program, this is one node. It starts as those of ray.cluster_utils do, but in a process of
its own, which can have its own environment and be killed.
"""

import contextlib
import json
import os
import runpy
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DRIVER = Path(__file__).resolve().parents[2] / "fleet" / "driver.py"
ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


def processes_with(variable):
    """The live processes that were started with NAME=VALUE in their environment."""
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if variable.encode() in environ.read_bytes().split(b"\0"):
                found.append(int(environ.parent.name))
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Node:
    def __init__(self, cluster, key, parameters, environment):
        self.samebits = cluster.samebits
        self.program = cluster.folder / f"{key}.sh"
        self.log = cluster.folder / f"{key}.log"
        self.mark = f"HANGING_ON={self.program}"
        inherited = {**os.environ, **cluster.environment, "SAMEBITS_EXECUTABLE": str(self.program)}
        inherited.pop("OMP_NUM_THREADS", None)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [cluster.python, "-u", __file__, json.dumps(parameters)],
                env={**inherited, **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_for_start(self):
        def started():
            assert self.process.poll() is None, self.log.read_text()
            return "The node is up" in self.log.read_text()

        wait_until(started, f"{self.log.stem} has started")

    def does(self, script):
        self.program.write_text(f"#!/bin/bash\n{script}\n")
        self.program.chmod(0o755)

    def works(self, first=""):
        self.does(f'{first}\nexec {shlex.quote(self.samebits)} "$@"')

    def hangs(self):
        """In a process, and in a child of it."""
        self.does(f"export {shlex.quote(self.mark)}; sleep 600 & exec sleep 600")

    def wait_until_hanging(self):
        wait_until(lambda: len(processes_with(self.mark)) == 2, "the node's run has begun")

    def wait_until_clean(self):
        wait_until(lambda: not processes_with(self.mark), "the node's run is gone", seconds=30)

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Cluster:
    def __init__(self, python, samebits):
        self.python, self.samebits = python, samebits
        # Not pytest's, whose name is too long for Ray's sockets.
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.nodes = {}
        self.environment = {
            "SAMEBITS_RAY_PYTHON": python,
            "RAY_TMPDIR": str(self.folder),
            **ON_LOOPBACK,
            "RAY_raylet_start_wait_time_s": "120",
            # As older Rays do by default: hide the GPUs from a task that asks for none.
            "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",
            # Notice a death sooner, but still wait long for a node that is only busy.
            "RAY_health_check_period_ms": "300",
            "RAY_gcs_rpc_server_reconnect_timeout_s": "5",
        }

    def add(self, key, environment=None, **parameters):
        """The first is the head."""
        place = {"gcs_address": self.address} if self.nodes else {"gcs_server_port": self.port}
        # Nodes that start together would otherwise choose the same names.
        place["raylet_socket_name"] = str(self.folder / f"{key}.raylet")
        place["plasma_store_socket_name"] = str(self.folder / f"{key}.plasma")
        self.nodes[key] = Node(self, key, {**place, **parameters}, environment or {})
        return self.nodes[key]

    def close(self):
        for node in self.nodes.values():
            node.kill()
        mark = f"RAY_TMPDIR={self.folder}"
        wait_until(lambda: not processes_with(mark), "the cluster is gone")
        shutil.rmtree(self.folder)


def be_node(parameters):
    runpy.run_path(str(DRIVER))["keep_ray_on_loopback"]()
    from ray._private import node, parameter, services

    usual = {
        "num_cpus": 0,
        "num_gpus": 0,
        "resources": {"TPU": 0},
        "object_store_memory": 100_000_000,
        "include_log_monitor": False,
        "no_monitor": True,
        "node_manager_port": 0,
        "min_worker_port": 0,
        "max_worker_port": 0,
        "dashboard_agent_listen_port": 0,
    }
    head = "gcs_address" not in parameters
    started = node.Node(parameter.RayParams(**{**usual, **parameters}), head=head)
    services.wait_for_node(started.gcs_address, started.plasma_store_socket_name, timeout=120)
    print("The node is up")
    signal.pause()


if __name__ == "__main__":
    be_node(json.loads(sys.argv[1]))
