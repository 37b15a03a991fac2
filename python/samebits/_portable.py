"""Makes the PyTorch operations of a block portable, through include/samebits/portable_api.h."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import functools
import importlib
import json
import os
import sys
from collections.abc import Iterator
from ctypes import POINTER, c_bool, c_char_p
from typing import Any

from samebits._audit import hook
from samebits._executable import Error
from samebits._library import library


class Scope(ctypes.Structure):
    _fields_ = tuple((name, c_char_p) for name in ("error", "promise", "isa", "summary", "json"))


@dataclasses.dataclass
class Portable:
    """A portable block. `gaps` and `summary` are filled in when it ends."""

    promise: str  # the name of the bits
    isa: str
    gaps: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    summary: str = ""


@functools.cache
def scopes() -> ctypes.CDLL:
    loaded = library()
    loaded.samebits_begin_portable.argtypes = [c_bool, c_char_p]
    loaded.samebits_begin_portable.restype = POINTER(Scope)
    loaded.samebits_end_portable.restype = loaded.samebits_free_portable.restype = None
    return loaded


@functools.cache
def startup() -> Any:
    return hook().sibling("portable")


def attach(undo: contextlib.ExitStack) -> None:
    try:
        importlib.import_module("torch")
        startup().attach(hook(), undo)
        startup().keep_eager(undo)
    except (ImportError, OSError, RuntimeError) as cause:
        raise Error(str(cause)) from cause


def conclude(scope: Any, result: Portable, lists_gaps: bool) -> None:
    scopes().samebits_end_portable(scope)
    result.gaps = json.loads(scope.contents.json)["gaps"]
    result.summary = scope.contents.summary.decode()
    if lists_gaps:
        print(result.summary, end="", file=sys.stderr)


@contextlib.contextmanager
def portable(*, allow_gaps: bool = False, isa: str | None = None) -> Iterator[Portable]:
    """Gives what every thread does in PyTorch during the block the same bits on every machine.

    The options are those of `samebits portable`. A gap raises RuntimeError where it is met.
    """
    scope = scopes().samebits_begin_portable(allow_gaps, os.fsencode(isa or ""))
    if not scope:
        raise MemoryError
    with contextlib.ExitStack() as undo:
        undo.callback(scopes().samebits_free_portable, scope)
        if scope.contents.error:
            raise Error(os.fsdecode(scope.contents.error))
        result = Portable(scope.contents.promise.decode(), scope.contents.isa.decode())
        undo.callback(conclude, scope, result, allow_gaps)
        attach(undo)
        startup().pass_on(undo, allow_gaps, result.isa)
        yield result
