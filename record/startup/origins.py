"""Which objects of a kind are alive, and where each came from."""

from __future__ import annotations

import functools
import itertools
import weakref
from types import CodeType
from typing import Any

from .library import Source
from .naming import assignment
from .sources import users_line

serial_numbers = itertools.count()
steps_ended = 0


@functools.lru_cache(maxsize=1024)
def constructors_of(kind: type) -> tuple[CodeType, ...]:
    methods: list[Any] = [vars(base).get("__init__") for base in kind.__mro__]
    return tuple(method.__code__ for method in methods if hasattr(method, "__code__"))


class Origin:
    def __init__(self, subject: Any, reference: weakref.ref[Any]) -> None:
        constructors = constructors_of(type(subject))  # type: ignore[arg-type]
        self.subject = reference
        variable, self.assigned_at = assignment(constructors)
        self.variable = variable or type(subject).__name__
        self.built_at = users_line(constructors)
        self.loaded_at: Source | None = None
        self.steps_before = steps_ended
        self.serial = next(serial_numbers)

    @property
    def source(self) -> Source:
        return self.loaded_at or self.built_at

    def precedence(self) -> tuple[int, int]:
        """Of two that want one name, that of a later step has replaced the other."""
        return -self.steps_before, self.serial


class Origins:
    """Kept apart from the objects, which are pickled and copied, and need not be hashable."""

    def __init__(self) -> None:
        self.by_id: dict[int, Origin] = {}

    def of(self, subject: Any) -> Origin:
        """The first call for an object is taken for its making."""
        key, by_id = id(subject), self.by_id
        if key not in by_id:
            by_id[key] = Origin(subject, weakref.ref(subject, lambda _: by_id.pop(key, None)))
        return by_id[key]

    def note_made(self, subject: Any, *_arguments: Any, **_options: Any) -> None:
        self.of(subject)

    def note_load(self, subject: Any, *_arguments: Any, **_options: Any) -> None:
        self.of(subject).loaded_at = users_line()

    def alive(self) -> list[Any]:
        """Oldest first."""
        subjects = [origin.subject() for origin in list(self.by_id.values())]
        return [subject for subject in subjects if subject is not None]
