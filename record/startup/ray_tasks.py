"""Ray's tasks, and whether its workers are recorded at all."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from . import folder, library, parts
from .patching import after_each_call
from .sources import wrap

NODE_STARTED = Path(folder) / "ray-node"


def node_started(*_arguments: Any, **_options: Any) -> None:
    """By this command, so its workers inherit the recording."""
    NODE_STARTED.touch()


def connected(*_arguments: Any, **_options: Any) -> None:
    if not NODE_STARTED.exists():
        library.gap(
            "other processes", "the workers of a Ray cluster that the command did not start"
        )


def execution_info(original: Callable[..., Any], manager: Any, job: Any, described: Any) -> Any:
    info = original(manager, job, described)
    if described.class_name or inspect.isgeneratorfunction(info.function):
        return info
    task = functools.wraps(info.function)(parts.as_task(info.function, info.function_name))
    return info._replace(function=task)


def attach() -> None:
    after_each_call(import_module("ray._private.node").Node, "start_raylet", node_started)
    after_each_call(sys.modules["ray"], "init", connected)
    manager = import_module("ray._private.function_manager").FunctionActorManager
    wrap(manager, "get_execution_info", execution_info)
