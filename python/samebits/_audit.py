"""Audits the PyTorch operations of a block, through api/include/samebits/audit_api.h."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import functools
import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from ctypes import POINTER, c_bool, c_char_p, c_int
from typing import Any

from samebits._commands import File
from samebits._executable import Error
from samebits._library import library, prefix


class Options(ctypes.Structure):
    _fields_ = (
        ("all", c_bool),
        ("strict", c_bool),
        ("output", c_char_p),
        ("calls", c_char_p),
        ("reproducers", c_char_p),
        ("name", c_char_p),
        ("label", c_char_p),
    )


class Session(ctypes.Structure):
    _fields_ = (
        ("error", c_char_p),
        ("folder", c_char_p),
        ("status", c_int),
        ("summary", c_char_p),
        ("json", c_char_p),
    )


@dataclasses.dataclass
class Audit:
    """What an audit came to. It is filled in when its block ends."""

    status: int = 2  # that of `samebits audit`
    summary: str = "The audit has not ended."
    json: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def verdict(self) -> str | None:
        return self.json.get("verdict")

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.json.get("findings", ()))

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.summary


@functools.cache
def sessions() -> ctypes.CDLL:
    loaded = library()
    loaded.samebits_begin_audit.restype = POINTER(Session)
    loaded.samebits_conclude_audit.restype = loaded.samebits_free_audit.restype = None
    return loaded


@functools.cache
def hook() -> Any:
    """The start-up code of `samebits audit`, which stands alone."""
    path = prefix() / "share/samebits/kernels/torch/startup/hook.py"
    spec: Any = importlib.util.spec_from_file_location("samebits_hook", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def watch(folder: bytes) -> contextlib.ExitStack:
    try:
        importlib.import_module("torch")
        undo: contextlib.ExitStack = hook().watch(os.fsdecode(folder))
    except (ImportError, OSError, RuntimeError) as cause:
        raise Error(str(cause)) from cause
    # Who set a mode that is on already cannot be seen, so it counts as the program's wish.
    hook().entries().samebits_note_flushing(sys.float_info.min / 2 == 0)
    return undo


def conclude(session: Any, failure: bytes | None, result: Audit, quiet: bool) -> None:
    sessions().samebits_conclude_audit(session, failure)
    ended = session.contents
    result.status = ended.status
    if ended.json:
        result.summary = ended.summary.decode(errors="replace")
        result.json = json.loads(ended.json)
        if not quiet:
            print(result.summary, end="", file=sys.stderr)
    if ended.error:
        raise Error(os.fsdecode(ended.error))


@contextlib.contextmanager
def audit(
    output: File | None = None,
    *,
    all: bool = False,
    strict: bool = False,
    calls: File | None = None,
    reproducers: File | None = "samebits-findings",
    name: str | None = None,
    label: str | None = None,
    quiet: bool = False,
) -> Iterator[Audit]:
    """Judges what every thread does in PyTorch during the block. A finding raises nothing.

    The options are those of `samebits audit`. The summary goes to standard error unless `quiet`.
    """
    texts = output, calls, reproducers or "", name, label
    options = Options(all, strict, *(text if text is None else os.fsencode(text) for text in texts))
    session = sessions().samebits_begin_audit(ctypes.byref(options))
    if not session:
        raise MemoryError
    with contextlib.ExitStack() as stack:
        stack.callback(sessions().samebits_free_audit, session)
        if session.contents.error:
            raise Error(os.fsdecode(session.contents.error))
        watching = watch(session.contents.folder)
        result, failure, owner = Audit(), None, os.getpid()
        try:
            with watching:
                yield result
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code:
                failure = f"raised {type(error).__name__}".encode()
            raise
        finally:
            if os.getpid() == owner:  # a fork may leave the block too
                conclude(session, failure, result, quiet)
