"""What took part in a graph, or in the eager step that is under way."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from . import graphs

T = TypeVar("T")


class Marks(Generic[T]):
    """Kept beside the program's objects, so that saving or copying them shows nothing."""

    def __init__(self) -> None:
        self.marks: dict[int, T] = {}

    def get(self, subject: Any) -> T | None:
        return self.marks.get(id(subject))

    def put(self, subject: Any, mark: T) -> T:
        if id(subject) not in self.marks:
            weakref.finalize(subject, self.marks.pop, id(subject), None).atexit = False
        self.marks[id(subject)] = mark
        return mark


@dataclasses.dataclass
class Notes:
    layers: dict[int, Any] = dataclasses.field(default_factory=dict)  # the outermost, by id
    streams: dict[int, Any] = dataclasses.field(default_factory=dict)
    draws: bool = False  # under tf.random's global seed
    draws_seedlessly: bool = False
    differentiates: bool = False
    steps: bool = False  # it calls back at each step
    # Steps that cannot call back, by their optimizer's id. The function's caller records them.
    sealed: dict[int, Any] = dataclasses.field(default_factory=dict)
    loss: Any = None
    # Of the latest call of a tf.function from this graph.
    passes_plain_arguments: bool = True
    was_compiled: bool | None = None

    def include(self, other: Notes) -> None:
        self.layers.update(other.layers)
        self.streams.update(other.streams)
        self.draws |= other.draws
        self.draws_seedlessly |= other.draws_seedlessly
        self.differentiates |= other.differentiates
        self.steps |= other.steps


def notes_of(graph: Any) -> Notes:
    if not hasattr(graph, "_samebits"):
        graph._samebits = Notes()
    notes: Notes = graph._samebits
    return notes


def note(news: Notes) -> None:
    for graph in graphs.outwards(graphs.current()):
        notes_of(graph).include(news)


class Nesting(threading.local):
    """Whether this thread is within a layer, a draw or an optimizer."""

    inside = False

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        outer, self.inside = self.inside, True
        try:
            yield
        finally:
            self.inside = outer


nesting = Nesting()
