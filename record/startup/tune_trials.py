"""Ray Tune's trials: each is a Part, from when an actor takes it up until the actor lets go."""

from __future__ import annotations

import collections
import functools
import os
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from . import library, parts
from .library import Source
from .sources import is_users, wrap

MOST_WRAPPERS = 64


def source_of(trainable: Any) -> Source:
    """The user's function or `setup`, which Ray holds within several closures."""
    names = ("_trainable_func", "setup")
    waiting = collections.deque(
        vars(kind)[name] for name in names for kind in type(trainable).__mro__ if name in vars(kind)
    )
    for _ in range(MOST_WRAPPERS):
        found = waiting.popleft() if waiting else None
        if isinstance(found, functools.partial):
            waiting.append(found.func)
        elif isinstance(found, FunctionType):
            if is_users(found.__code__.co_filename):
                return Source(found.__code__.co_filename, found.__code__.co_firstlineno)
            cells = [cell for cell in found.__closure__ or () if not repr(cell).endswith("empty>")]
            waiting.extend(cell.cell_contents for cell in cells)
    return Source()


def origin_in(configuration: Any) -> Any:
    return getattr((configuration or {}).get("__trial_info__"), "_samebits_origin", None)


def begin(trainable: Any, origin: Any) -> None:
    if origin is None or not parts.goes_on():
        return
    parent, number, entries = origin
    if parts.label.kind == parts.Kind.TRIAL:
        library.end_part()
    label = parts.Label(parts.Kind.TRIAL, parent, number, entries, source_of(trainable))
    parts.begin(label, keep_seedings=False)


def made(original: Callable[..., None], trainable: Any, *arguments: Any, **options: Any) -> None:
    begin(trainable, origin_in(arguments[0] if arguments else options.get("config")))
    original(trainable, *arguments, **options)


def reset(original: Callable[..., bool], trainable: Any, *arguments: Any, **options: Any) -> bool:
    origin = origin_in(arguments[0] if arguments else options.get("new_config"))
    # A function's reset ends the last trial's thread, whereas a class's is the new trial's code.
    is_function = hasattr(trainable, "_trainable_func")
    if not is_function:
        begin(trainable, origin)
    succeeded = original(trainable, *arguments, **options)
    if is_function and succeeded:
        begin(trainable, origin)
    return succeeded


def stop(original: Callable[..., None], *arguments: Any, **options: Any) -> None:
    """The actor is killed after this."""
    try:
        original(*arguments, **options)
    finally:
        if parts.label.kind == parts.Kind.TRIAL:
            library.end_part()


def attach() -> None:
    # Tune fails the next trial if a stopped one takes over 2 s to end, and recording slows it.
    os.environ.setdefault("TUNE_FUNCTION_THREAD_TIMEOUT_S", "120")
    trainable = sys.modules["ray.tune.trainable.trainable"].Trainable
    wrap(trainable, "__init__", made)
    wrap(trainable, "reset", reset)
    wrap(trainable, "stop", stop)
