"""Hands state to the recorder, through api/record_api.cpp. record/step.h says what it means."""

from __future__ import annotations

import atexit
import ctypes
import enum
import functools
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from . import folder

PREFIX = Path(__file__).parents[4]  # this is PREFIX/share/samebits/record/startup/library.py


class Role(enum.IntEnum):
    PARAMETER = 0
    BUFFER = 1
    GRADIENT = 2
    OPTIMIZER_STATE = 3
    COUNT = 4
    RATE = 5
    OPTION = 6
    LOSS_SCALE = 7
    BATCH = 8
    GENERATOR = 9
    LOSS = 10
    OTHER = 11


class Descent(enum.IntFlag):
    NONE = 0
    LEARNED = 1
    DRAWN = 2
    OUTSIDE = 4


class Seeding(enum.IntEnum):
    NONE = 0
    SEEDED = 1
    RESTORED = 2
    LATE = 3


class Source(NamedTuple):
    file: str = ""
    line: int = 0


# Each adds its state to a step that is about to end. It is told whether that is the closing one.
contributors: list[Callable[[bool], None]] = []
restarts: list[Callable[[], None]] = []  # each forgets the training when a new Part begins
waiting_gaps: dict[tuple[str, str], None] = {}
MOST_WAITING_GAPS = 64


@functools.cache
def library() -> ctypes.CDLL:
    """The first use starts this process's recording, which ends with the process."""
    loaded = ctypes.CDLL(str(PREFIX / "lib/libsamebits.so"))
    loaded.samebits_record_start.restype = ctypes.c_char_p
    if complaint := loaded.samebits_record_start(os.fsencode(folder)):
        raise RuntimeError("the recording cannot start: " + os.fsdecode(complaint))
    atexit.register(end_part)
    leave = os._exit

    # The processes of multiprocessing end this way, which skips atexit.
    @functools.wraps(leave)
    def end_and_leave(status: int) -> NoReturn:
        end_part()
        leave(status)

    vars(os)["_exit"] = end_and_leave
    from . import parts  # which needs this module

    parts.start()
    return loaded


@functools.cache
def complain(complaint: bytes) -> None:
    print("samebits: the trace is incomplete:", os.fsdecode(complaint), file=sys.stderr)


@functools.cache
def entry(name: str) -> Any:
    function = getattr(library(), "samebits_record_" + name)
    function.restype = ctypes.c_char_p
    return function


def call(name: str, *arguments: Any) -> None:
    """A failure to record must not end the program."""
    encoded = [a.encode(errors="backslashreplace") if isinstance(a, str) else a for a in arguments]
    if complaint := entry(name)(*encoded):
        complain(complaint)


def memory(
    role: Role, name: str, form: str, shape: Sequence[int], data: Any, *, after: bool = False
) -> None:
    extents = (ctypes.c_int64 * len(shape))(*shape)
    call("array", role, name, ctypes.c_bool(after), form, extents, len(shape), data)


def array(role: Role, name: str, values: Any, *, after: bool = False) -> None:
    """Of NumPy's."""
    dense = values if values.flags.c_contiguous else values.copy(order="C")
    address = ctypes.c_void_p(dense.ctypes.data)
    memory(role, name, dense.dtype.name, dense.shape, address, after=after)


def number(role: Role, name: str, value: float, *, after: bool = False) -> None:
    call("number", role, name, ctypes.c_bool(after), ctypes.c_double(value))


def text(role: Role, name: str, value: str) -> None:
    """An option that is no number."""
    call("text", role, name, value)


def state(role: Role, name: str, data: bytes, *, after: bool = False) -> None:
    memory(role, name, "uint8", (len(data),), data, after=after)


def traits(
    role: Role,
    name: str,
    source: Source,
    *,
    descent: Descent = Descent.NONE,
    used: bool = True,
    seeding: Seeding = Seeding.NONE,
) -> None:
    line = ctypes.c_int64(source.line)
    call("traits", role, name, descent, ctypes.c_bool(used), seeding, source.file, line)


def joined(names: Sequence[str]) -> bytes:
    return "\0".join([*names, ""]).encode(errors="backslashreplace")


def sources(role: Role, names: bytes, source: Source) -> None:
    """Of many items at once, whose names are `joined`."""
    call("sources", role, names, len(names), source.file, ctypes.c_int64(source.line))


def generator(name: str, before: bytes, after: bytes, seeding: Seeding, source: Source) -> None:
    line = ctypes.c_int64(source.line)
    call("generator", name, before, len(before), after, len(after), seeding, source.file, line)


def draw(generator: str, function: str, source: Source) -> None:
    call("draw", generator, function, source.file, ctypes.c_int64(source.line))


def gap(kind: str, name: str) -> None:
    call("gap", kind, name)


def gap_later(kind: str, name: str) -> None:
    """With the next step, if there is one: it is no reason to start recording."""
    if len(waiting_gaps) < MOST_WAITING_GAPS:
        waiting_gaps[kind, name] = None


def failed(reader: Callable[..., object], error: Exception) -> None:
    subject = reader.__module__.rpartition(".")[2].replace("_", " ")
    gap_later("state", f"{subject} ({type(error).__name__}: {error})")


def contribute(closing: bool) -> None:
    for contributor in contributors:
        try:
            contributor(closing)
        except Exception as error:
            failed(contributor, error)
    while waiting_gaps:
        gap(*waiting_gaps.popitem()[0])


def end_step(source: Source, samples: int = 0) -> None:
    contribute(closing=False)
    call("end_step", source.file, ctypes.c_int64(source.line), ctypes.c_int64(samples))


def end_part() -> None:
    contribute(closing=True)
    call("end_part")
