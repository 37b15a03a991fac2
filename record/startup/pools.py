"""The tasks of multiprocessing's Pool and of ProcessPoolExecutor."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any

from . import parts
from .sources import wrap


def pool_task(message: Any) -> Any:
    job, place, function, *rest = message
    return job, place, parts.as_task(function, "pool", (job << 32) + place), *rest


def executor_task(message: Any) -> Any:
    message.fn = parts.as_task(message.fn, "executor", message.work_id)
    return message


def watch(module_name: str, loop: str, as_task: Callable[[Any], Any]) -> None:
    def serve(original: Callable[..., None], tasks: Any, *arguments: Any) -> None:
        # A ThreadPool has the same loop.
        is_process = threading.current_thread() is threading.main_thread()
        original(parts.Filtered(tasks, as_task) if is_process else tasks, *arguments)

    module = sys.modules.get(module_name)
    if hasattr(module, loop) and not hasattr(getattr(module, loop), "__wrapped__"):
        wrap(module, loop, serve)


def attach() -> None:
    watch("multiprocessing.pool", "worker", pool_task)
    watch("concurrent.futures.process", "_process_worker", executor_task)
