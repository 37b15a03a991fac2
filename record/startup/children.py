"""The children of multiprocessing, however they are started."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import parts
from .sources import wrap


def start(original: Callable[..., None], process: Any) -> None:
    if parts.goes_on():
        # It goes with the process to its child, so it is of plain types.
        process._samebits_origin = parts.current(), next(parts.children)
    original(process)


def bootstrap(original: Callable[..., int], process: Any, *arguments: Any, **options: Any) -> int:
    if parts.goes_on() and (origin := vars(process).get("_samebits_origin")):
        parts.relabel(parts.Label(parts.Kind.PROCESS, *origin))
    return original(process, *arguments, **options)


def attach() -> None:
    process = sys.modules["multiprocessing.process"].BaseProcess
    wrap(process, "start", start)
    wrap(process, "_bootstrap", bootstrap)
