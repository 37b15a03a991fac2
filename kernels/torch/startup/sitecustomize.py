"""Loads the hook into an audited program, as soon as that has imported torch."""

from __future__ import annotations

import os
import sys
from typing import Any


def watch() -> None:
    import atexit
    import ctypes
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name != "SAMEBITS_AUDIT"}
    command = [os.environ["SAMEBITS_AUDIT_PROGRAM"], "audit", "--prepare", sys.executable]
    library, hook = subprocess.check_output(command, env=environment, text=True).splitlines()
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    entries = ctypes.CDLL(hook)
    entries.samebits_watch(os.fsencode(os.environ["SAMEBITS_AUDIT"]))
    atexit.register(entries.samebits_unwatch)


class TorchFinder:
    def find_spec(self, name: str, *_: object) -> Any:
        if name != "torch":
            return None
        import importlib.util

        marks = os.path.join(os.environ["SAMEBITS_AUDIT"], "hook")
        if os.path.isdir(marks):
            open(os.path.join(marks, str(os.getpid())), "w").close()

        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        execute = spec.loader.exec_module

        def execute_and_watch(module: Any) -> None:
            execute(module)
            watch()

        spec.loader.exec_module = execute_and_watch
        return spec


if "SAMEBITS_AUDIT" in os.environ:
    sys.meta_path.insert(0, TorchFinder())
