"""PyTorch's schedulers: how far each has counted, and which of the user's lines it follows."""

from __future__ import annotations

import bisect
import sys
from typing import Any

from . import library
from .library import Descent, Role, Source
from .naming import unused
from .origins import Origins
from .patching import after_each_call
from .sources import is_users

torch: Any = sys.modules["torch"]
PATIENCE_COUNTS = ("num_bad_epochs", "cooldown_counter")

origins = Origins()
watched_classes: set[type] = set()
latest: dict[int, Counts] = {}  # by id


def parts_of(scheduler: Any) -> list[Any]:
    return list(vars(scheduler).get("_schedulers", ()))


def schedulers_of(optimizer: Any) -> list[Any]:
    """Without those that are parts of another. It may have been given a wrapper."""
    own = [
        scheduler
        for scheduler in origins.alive()
        if getattr(vars(scheduler).get("optimizer"), "param_groups", None) is optimizer.param_groups
    ]
    parts = {id(part) for scheduler in own for part in parts_of(scheduler)}
    own = [scheduler for scheduler in own if id(scheduler) not in parts]
    return sorted(own, key=lambda scheduler: origins.of(scheduler).precedence())


def follows_metric(scheduler: Any) -> bool:
    is_plateau = isinstance(scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau)
    return is_plateau or any(follows_metric(part) for part in parts_of(scheduler))


def source_of_function(function: Any) -> Source | None:
    function = getattr(function, "func", function)  # within a partial
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    is_own = code is not None and is_users(code.co_filename)
    return Source(code.co_filename, code.co_firstlineno) if code and is_own else None


def source_of_rate(scheduler: Any, group: int) -> Source:
    """The user's function that gives the rate, or else the line that built the scheduler."""
    fields = vars(scheduler)
    if "_milestones" in fields:
        active = bisect.bisect_right(fields["_milestones"], fields["last_epoch"])
        return source_of_rate(parts_of(scheduler)[active], group)
    lambdas = fields.get("lr_lambdas", ())
    function = lambdas[group] if group < len(lambdas) else type(scheduler).get_lr
    return source_of_function(function) or origins.of(scheduler).built_at


class Counts:
    """A scheduler's. They outlast it, for the closing step."""

    def __init__(self, scheduler: Any, name: str) -> None:
        self.name = name
        self.origin = origins.of(scheduler)
        self.read(scheduler)

    def read(self, scheduler: Any) -> None:
        fields = vars(scheduler)
        if "last_epoch" not in fields and parts_of(scheduler):
            fields = vars(parts_of(scheduler)[0])
        self.count = fields.get("last_epoch")
        self.patience = {name: fields[name] for name in PATIENCE_COUNTS if name in fields}

    def record(self, *, closing: bool) -> None:
        if closing and (scheduler := self.origin.subject()) is not None:
            self.read(scheduler)
        if isinstance(self.count, (int, float)):
            self.record_one(self.name, self.count, Descent.NONE, closing)
        for name, count in self.patience.items():
            self.record_one(f"{self.name}/{name}", count, Descent.LEARNED, closing)

    def record_one(self, name: str, count: float, descent: Descent, closing: bool) -> None:
        library.number(Role.COUNT, name, count)
        if closing:
            library.number(Role.COUNT, name, count, after=True)
        library.traits(Role.COUNT, name, self.origin.source, descent=descent)


def counts_of(schedulers: list[Any], prefix: str) -> list[Counts]:
    names: list[str] = []
    for scheduler in schedulers:
        names.append(unused(prefix + "scheduler", names))
        latest[id(scheduler)] = Counts(scheduler, names[-1])
    return [latest[id(scheduler)] for scheduler in schedulers]


def made(scheduler: Any) -> None:
    origins.of(scheduler)
    for kind in set(type(scheduler).__mro__) - watched_classes:
        watched_classes.add(kind)
        if "load_state_dict" in vars(kind):
            after_each_call(kind, "load_state_dict", origins.note_load)


def attach() -> None:
    base = torch.optim.lr_scheduler.LRScheduler

    # Several of its subclasses never call its __init__.
    def new(kind: type, *_arguments: Any, **_options: Any) -> Any:
        scheduler = super(base, kind).__new__(kind)
        made(scheduler)
        return scheduler

    def delete(scheduler: Any, latest: dict[int, Counts] = latest) -> None:
        if counts := latest.pop(id(scheduler), None):
            counts.read(scheduler)

    base.__new__ = staticmethod(new)
    base.__del__ = delete
