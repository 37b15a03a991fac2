"""Carries commands to the nodes of a Ray cluster, and their answers back. It decides nothing.

samebits starts it as `driver.py ADDRESS`, with a socket that carries Facts as in core/wire.h.
fleet/messages.h lists the messages.
"""

from __future__ import annotations

import os
import secrets
import select
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

DESCRIPTOR = 3
COUNT = struct.Struct("=q")
PART_BYTES = 1 << 20
QUOTED_BYTES = 4096
# Ray adds about 65 bytes to its folder's name, and a socket's whole path must fit in 107.
LONGEST_TEMPORARY_FOLDER = 20
# Runs "$@". When standard input closes, as it does however the caller ends, the folder $0 is
# removed and the process group is killed.
GUARDED = """exec 3<&0 </dev/null
(read -r _ <&3; rm -rf -- "$0"; kill -KILL 0) &
exec "$@" 3<&-"""


class Channel:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=DESCRIPTOR)
        self.socket.set_inheritable(False)
        self.stream = self.socket.makefile("rb")
        self.sending = threading.Lock()

    def send(self, event: str, **fields: object) -> None:
        parts = [COUNT.pack(len(fields) + 1)]
        for pair in {"event": event, **fields}.items():
            for item in pair:
                text = item if isinstance(item, bytes) else str(item).encode(errors="replace")
                parts += [COUNT.pack(len(text)), text]
        with self.sending:
            self.socket.sendall(b"".join(parts))

    def receive(self) -> dict[str, str]:
        return {self.text(): self.text() for _ in range(self.count())}

    def count(self) -> int:
        return int(COUNT.unpack(self.stream.read(COUNT.size))[0])

    def text(self) -> str:
        return os.fsdecode(self.stream.read(self.count()))

    def closed(self) -> bool:
        return bool(select.select([self.socket], [], [], 0)[0])


def environment_at_start() -> dict[str, str]:
    """The node's own. In os.environ, Ray sets OMP_NUM_THREADS and may hide the GPUs."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return dict(entry.partition("=")[::2] for entry in entries if "=" in entry)


def run_on_node(order: Mapping[str, str]) -> dict[str, Any]:
    environment = {"SAMEBITS_PYTHON": sys.executable, **environment_at_start()}
    chosen = order["program"] or environment.get("SAMEBITS_EXECUTABLE")
    beside_python = os.path.join(os.path.dirname(sys.executable), "samebits")
    candidates = [chosen] if chosen else [order["own_path"], beside_python, "samebits"]
    program = next(filter(None, map(shutil.which, candidates)), None)
    if program is None:
        return {"event": "no-program", "tried": ", ".join(candidates)}

    folder = Path(tempfile.mkdtemp(prefix="samebits-"))
    report = folder / "report.json"
    command = [program, *order["arguments"].split("\0"), "-o", str(report)]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            ["/bin/sh", "-c", GUARDED, str(folder), *command],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        ) as process,
    ):
        try:
            status = process.wait(float(order["seconds"]))
        except subprocess.TimeoutExpired:
            return {"event": "timed-out"}
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - QUOTED_BYTES))
        text = b""
        if report.is_file():
            with report.open("rb") as file:
                text = file.read(min(report.stat().st_size, int(order["most_bytes"])))
        return {"event": "ended", "status": status, "errors": errors.read(), "report": text}


def keep_ray_on_loopback() -> None:
    """For a Ray that this process will start. It must come before the first import of Ray."""
    # Despite its name, this stops Ray on Linux too from seeking and listening on an outer address.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    from ray._private.node import Node

    # Even with the dashboard and usage statistics off, that server asks the cloud providers'
    # metadata addresses who they are. Ray has no switch for it, and tasks do not need it.
    Node.start_api_server = lambda *_, **__: None


def local_options() -> dict[str, Any]:
    parent = tempfile.gettempdir()
    folder = tempfile.mkdtemp(dir=parent if len(parent) <= LONGEST_TEMPORARY_FOLDER else "/tmp")
    # Ray's agents would outlive a driver that is killed. The pipe closes when this process ends.
    lifeline, _ = os.pipe()
    subprocess.run(["/bin/sh", "-c", GUARDED, folder, "true"], stdin=lifeline, check=True)
    return {
        "include_dashboard": False,
        "num_cpus": 0,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # on finding one, Ray would ask the cloud about it
        "object_store_memory": 256 << 20,
        "_temp_dir": folder,
    }


def node_fields(node: Mapping[str, Any]) -> dict[str, object]:
    return {
        "id": node["NodeID"],
        "alive": int(node["Alive"]),
        "host": node["NodeManagerHostname"],
        "address": node["NodeManagerAddress"],
        "ray_name": node["NodeName"],
        "death_reason": node.get("DeathReason", 0),
        "death_message": node.get("DeathReasonMessage", ""),
        **{f"label:{key}": value for key, value in node.get("Labels", {}).items()},
    }


def tell_of_deaths(channel: Channel, living: set[str]) -> None:
    """Has its own thread, since asking a head that is gone blocks for long."""
    import ray

    while ray.is_initialized():
        for node in ray.nodes():
            if not node["Alive"] and node["NodeID"] in living:
                living.remove(node["NodeID"])
                channel.send("died", **node_fields(node))
        time.sleep(1)


def relay(channel: Channel) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    for node in ray.nodes():
        channel.send("node", **node_fields(node))
    channel.send("listed")
    # Asking for no CPU lets the task start on a node that is full, or that offers none.
    task = ray.remote(num_cpus=0, max_retries=0)(run_on_node)
    pending = {}
    while order := channel.receive():
        only_there = NodeAffinitySchedulingStrategy(order["id"], soft=False)
        pending[task.options(scheduling_strategy=only_there).remote(order)] = order["id"]
    living = set(pending.values())
    threading.Thread(target=tell_of_deaths, args=(channel, living), daemon=True).start()
    while not channel.closed():
        if not pending:
            time.sleep(0.05)
        for ready in ray.wait(list(pending), timeout=0.2)[0]:
            try:
                answer = ray.get(ready)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None) or error
                answer = {"event": "lost", "error": type(cause).__name__, "message": str(cause)}
            report = answer.pop("report", b"")
            for start in range(0, len(report), PART_BYTES):
                channel.send("part", id=pending[ready], text=report[start : start + PART_BYTES])
            channel.send(id=pending.pop(ready), **answer)


def knock(address: str) -> None:
    """Fails at once where Ray would try again for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if port.isdigit():
        socket.create_connection((host.strip("[]"), int(port))).close()


def main(address: str) -> None:
    channel = Channel()
    try:
        if address == "local":
            # Other users of this machine can reach loopback too.
            os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
            # On a busy machine, --connect-timeout is to decide how long is too long.
            os.environ.setdefault("RAY_raylet_start_wait_time_s", "86400")
            keep_ray_on_loopback()
        import ray
    except ImportError as error:
        channel.send("no-ray", message=error)
        return
    channel.send("imported")
    try:
        knock(address)
        ray.init(address, log_to_driver=False, **(local_options() if address == "local" else {}))
        relay(channel)
    except Exception as error:
        channel.send("error", message=str(error) or type(error).__name__)
    finally:
        ray.shutdown()


if __name__ == "__main__":
    # Ctrl-C is for samebits, which then closes the socket.
    if os.getpgrp() != os.getpid():
        os.setsid()
    main(sys.argv[1])
