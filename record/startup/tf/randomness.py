"""The generators that drew in a step: Keras's, tf.random.Generator, and the global seed's."""

from __future__ import annotations

import os
import random
from typing import Any

from .. import generators, library
from ..library import Seeding, Source
from ..naming import unused
from . import graphs
from .notes import Marks


class Stream:
    """A generator whose state is a variable."""

    def __init__(self, kind: str, seeding: Seeding) -> None:
        self.kind = kind
        self.name = ""  # its layer's, once a step has shown which that is
        self.seeding = seeding
        self.source = graphs.line()
        self.before = self.after = b""

    def finds(self, state: Any, loaded: Source | None) -> None:
        """Just before it may draw. `loaded` is the line that last restored anything."""
        now = state.tobytes()
        if self.after and now != self.after:
            self.seeding = Seeding.RESTORED
        if now != self.after:
            self.before = self.after = now
        if loaded and self.seeding != Seeding.NONE:
            self.source = loaded

    def leaves(self, state: Any) -> None:
        now = state.tobytes()
        if now != self.after:
            self.after = now
            drawn[id(self)] = self


class GlobalSeed:
    """A kernel's place in its sequence cannot be read. The seed and a count of draws decide it."""

    def __init__(self) -> None:
        self.start(None, Source())

    def start(self, seed: int | None, source: Source) -> None:
        self.seed = seed
        self.source = source
        self.entropy = b""  # stands for that of a draw with no seed at all
        self.before = self.draws = 0

    def draw(self, *, seedlessly: bool) -> None:
        self.draws += 1
        if seedlessly and not self.entropy:
            self.entropy = os.urandom(16)
            self.source = graphs.line()

    def write(self) -> None:
        if self.draws or self.seed is not None:
            before, after = (
                repr((self.seed, self.entropy, count)).encode()
                for count in (self.before, self.draws)
            )
            seeding = Seeding.NONE if self.entropy else Seeding.SEEDED
            library.generator("tf.random", before, after, seeding, self.source)
        self.before = self.draws


streams: Marks[Stream] = Marks()  # by the variable
drawn: dict[int, Stream] = {}
unowned: set[str] = set()
global_seed = GlobalSeed()


def seeding_by_python() -> Seeding:
    """Keras takes a missing seed from Python's generator."""
    python = generators.followed.get(id(vars(random)["_inst"]))
    is_repeatable = python is not None and python.start.seeding != Seeding.NONE
    return Seeding.SEEDED if is_repeatable else Seeding.NONE


def stream_of(variable: Any) -> Stream:
    return streams.get(variable) or streams.put(variable, Stream("generator", Seeding.RESTORED))


def contribute(closing: bool) -> None:
    for stream in drawn.values():
        if not stream.name:
            is_global = stream.kind == "keras.random"
            stream.name = stream.kind if is_global else unused(stream.kind, unowned)
            unowned.add(stream.name)
        library.generator(stream.name, stream.before, stream.after, stream.seeding, stream.source)
        stream.before = stream.after
    drawn.clear()
    global_seed.write()
    if closing:
        unowned.clear()
        global_seed.start(None, Source())


library.contributors.append(contribute)
