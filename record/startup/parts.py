"""Which Part this process is writing. record/part.h says what one is, and what its keys mean."""

from __future__ import annotations

import ctypes
import enum
import itertools
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import folder, generators, library
from .library import Source


class Kind(enum.IntEnum):
    PROCESS = 0
    RANK = 1
    WORKER = 2
    DRIVER = 3
    TRIAL = 4


class Label(NamedTuple):
    kind: Kind = Kind.PROCESS
    parent: int = 0
    number: int = 0  # the Part's index
    configuration: Mapping[str, str] = {}
    source: Source = Source()

    def arguments(self) -> tuple[Any, ...]:
        entries = library.joined(
            [text.replace("\0", "\\0") for entry in self.configuration.items() for text in entry]
        )
        numbers = ctypes.c_uint64(self.parent), ctypes.c_int64(self.number)
        line = ctypes.c_int64(self.source.line)
        return self.kind, *numbers, entries, len(entries), self.source.file, line


label = Label()
children = itertools.count(1)
fork_number = 0


def goes_on() -> bool:
    """A process may outlive the command, and the recording with it."""
    return os.path.isdir(folder)


def progress() -> tuple[int, int]:
    """This Part's id, and the steps that it has ended."""
    identity, steps = ctypes.c_uint64(), ctypes.c_int64()
    library.call("part", ctypes.byref(identity), ctypes.byref(steps))
    return identity.value, steps.value


def current() -> int:
    return progress()[0]


def begin(new: Label, *, keep_seedings: bool = True) -> None:
    """What the last Part has not written is dropped."""
    global label
    library.call("begin_part", *new.arguments())
    label = new
    generators.restart(keep_seedings=keep_seedings)
    for restart in library.restarts:
        restart()


def relabel(new: Label) -> None:
    """This process has learned what it is. Steps that it has ended stay in a Part of their own."""
    global label
    if progress()[1] > 0:
        library.end_part()
        begin(new)
    else:
        library.call("relabel_part", *new.arguments())
        label = new


def become_rank(rank: int, world_size: int) -> None:
    configuration = {"world size": str(world_size)}
    is_known = (label.kind, label.number, label.configuration) == (Kind.RANK, rank, configuration)
    if label.kind in (Kind.PROCESS, Kind.RANK) and not is_known:
        relabel(Label(Kind.RANK, label.parent, rank, configuration))


def as_task(function: Callable[..., Any], name: str, number: int = 0) -> Callable[..., Any]:
    """Chance decides which process of a pool gets which task, so each task is a Part."""

    def task(*arguments: Any, **options: Any) -> Any:
        if not goes_on():
            return function(*arguments, **options)
        begin(Label(Kind.PROCESS, label.parent, number, {"task": name}), keep_seedings=False)
        try:
            return function(*arguments, **options)
        finally:
            library.end_part()  # pools kill their idle processes

    return task


class Filtered:
    """Stands in for a queue. Each message that is taken from it goes through the filter."""

    def __init__(self, queue: Any, filter_: Callable[[Any], Any]) -> None:
        self.queue, self.filter = queue, filter_

    def get(self, *arguments: Any, **options: Any) -> Any:
        message = self.queue.get(*arguments, **options)
        return None if message is None else self.filter(message)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.queue, name)


def before_fork() -> None:
    global fork_number
    fork_number = next(children)


def in_fork() -> None:
    begin(Label(Kind.PROCESS, current(), fork_number))


def start() -> None:
    """This process's recording has just begun."""
    os.register_at_fork(before=before_fork, after_in_child=in_fork)
