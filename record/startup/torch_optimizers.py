"""What one of PyTorch's optimizers holds: gradients, state, rates and options."""

from __future__ import annotations

import numbers
import sys
import weakref
from typing import Any

from . import library, torch_schedulers
from .assignments import rate_assignment
from .library import Descent, Role, Source
from .origins import Origin
from .torch_calls import tensors

torch: Any = sys.modules["torch"]
# The rate has a role of its own, and the others only choose kernels.
NO_OPTIONS = {"lr", "foreach", "fused", "capturable", "differentiable"}


def parameters_of(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def of_group(name: str, group: int) -> str:
    return name if group == 0 else f"{name} of group {group}"


def is_same(value: Any, other: Any) -> bool:
    """Without any call of PyTorch's, which would be recorded."""
    is_plain = isinstance(value, numbers.Real) and isinstance(other, numbers.Real)
    return value is other or (is_plain and bool(value == other))


def record_value(role: Role, name: str, value: Any, *, after: bool = False) -> list[str]:
    """Returns the names of the items that it made."""
    if isinstance(value, (float, int, numbers.Real)):
        library.number(role, name, float(value), after=after)
    elif isinstance(value, torch.Tensor):
        tensors(role, [name], [value], after)
    elif isinstance(value, (tuple, list, dict)):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        labelled = [
            (f"{name}[{key if isinstance(key, str) else at}]", part)
            for at, (key, part) in enumerate(parts)
        ]
        return [made for pair in labelled for made in record_value(role, *pair, after=after)]
    elif value is None:
        return []
    elif isinstance(value, str):
        library.text(role, name, value)
    elif hasattr(value, "__array_interface__"):
        library.array(role, name, value, after=after)
    else:
        library.gap("state", f"{name} ({type(value).__name__})")
        return []
    return [name]


class Optimizer:
    """It keeps nothing of the optimizer alive."""

    def __init__(self, optimizer: Any, origin: Origin) -> None:
        self.origin = origin
        self.prefix = ""  # of its rates, options and counts
        self.ids: list[int] = []  # of its parameters
        self.names: list[str] = []
        self.state_names: list[str] = []
        self.bare: list[int] = []  # the places of those that are in no module
        self.last_step = 0
        self.has_yielded = False  # it was the main one until a newer one stepped
        self.groups: list[dict[str, Any]] = []
        self.options: list[str] = []
        self.counts: list[torch_schedulers.Counts] = []
        self.rate_traits: list[tuple[Source, Descent]] = []
        self.rates_as_loaded: list[Any] = []
        self.options_before: list[list[Any]] = []
        self.adapted: set[str] = set()  # options that its own step changes
        weakref.finalize(optimizer, self.let_go).atexit = False

    def let_go(self) -> None:
        self.groups = [{"lr": group.get("lr")} for group in self.groups]

    def name_parameters(self, optimizer: Any, known: dict[int, str], shares: bool) -> None:
        """`shares` says that another optimizer has state for some of them."""
        self.ids, self.names, self.bare = [], [], []
        for number, group in enumerate(optimizer.param_groups):
            for place, parameter in enumerate(group["params"]):
                if id(parameter) not in known:
                    self.bare.append(len(self.ids))
                self.ids.append(id(parameter))
                by_place = self.prefix + of_group(f"parameter {place}", number)
                self.names.append(known.get(id(parameter), by_place))
        self.state_names = [self.prefix * shares + name + "/" for name in self.names]

    def record_bare(self, parameters: list[Any], *, after: bool) -> None:
        if self.bare:
            names = [self.names[place] for place in self.bare]
            tensors(Role.PARAMETER, names, [parameters[place] for place in self.bare], after)
            library.sources(Role.PARAMETER, library.joined(names), self.origin.built_at)

    def record_gradients(self, parameters: list[Any]) -> None:
        found = {n: g for n, p in zip(self.names, parameters) if (g := p.grad) is not None}
        tensors(Role.GRADIENT, list(found), list(found.values()), False)

    def record_state(self, optimizer: Any, *, after: bool) -> None:
        states = {id(key): state for key, state in optimizer.state.items()}
        names, values, others = [], [], []
        tensor = torch.Tensor
        for prefix, key in zip(self.state_names, self.ids):
            for name, value in states.get(key, {}).items():
                if type(value) is tensor:
                    names.append(f"{prefix}{name}")
                    values.append(value)
                else:
                    role = Role.OPTIMIZER_STATE
                    others += record_value(role, f"{prefix}{name}", value, after=after)
        tensors(Role.OPTIMIZER_STATE, names, values, after)
        if after:
            joined = library.joined(names + others)
            library.sources(Role.OPTIMIZER_STATE, joined, self.origin.source)

    def source_of_rate(self, group: int, schedulers: list[Any], step: Source) -> Source:
        rate = self.groups[group].get("lr")

        def is_among(rates: list[Any]) -> bool:
            return group < len(rates) and is_same(rate, rates[group])

        for scheduler in schedulers:
            if is_among(vars(scheduler).get("_last_lr", ())):
                return torch_schedulers.source_of_rate(scheduler, group)
        if not schedulers:
            return rate_assignment(step) or self.origin.source
        if is_among(self.rates_as_loaded):
            return self.origin.source
        return rate_assignment(step) or torch_schedulers.source_of_rate(schedulers[0], group)

    def record_schedule(self, optimizer: Any, step: Source) -> None:
        schedulers = torch_schedulers.schedulers_of(optimizer)
        is_learned = any(map(torch_schedulers.follows_metric, schedulers))
        descent = Descent.LEARNED if is_learned else Descent.NONE
        self.groups = optimizer.param_groups
        self.counts = torch_schedulers.counts_of(schedulers, self.prefix)
        self.rate_traits = [
            (self.source_of_rate(group, schedulers, step), descent)
            for group in range(len(self.groups))
        ]
        self.record_rates(closing=False)

    def record_rates(self, *, closing: bool) -> None:
        for counts in self.counts:
            counts.record(closing=closing)
        for number, (group, (source, descent)) in enumerate(zip(self.groups, self.rate_traits)):
            name = self.prefix + of_group("lr", number)
            if closing:
                record_value(Role.RATE, name, group.get("lr"), after=True)
            if record_value(Role.RATE, name, group.get("lr")):
                is_learned = Descent.LEARNED if name in self.adapted else descent
                library.traits(Role.RATE, name, source, descent=is_learned)

    def record_options(self, optimizer: Any) -> None:
        made = record_value(Role.OPTION, self.prefix + "optimizer", type(optimizer).__name__)
        self.options = list(optimizer.defaults)
        self.options_before = [[group.get(key) for key in self.options] for group in self.groups]
        learned = []
        for number, values in enumerate(self.options_before):
            for key, value in zip(self.options, values):
                if key not in NO_OPTIONS and not callable(value):
                    name = self.prefix + of_group(key, number)
                    items = record_value(Role.OPTION, name, value)
                    made += items
                    learned += items if name in self.adapted else []
        library.sources(Role.OPTION, library.joined(made), self.origin.source)
        for name in learned:
            library.traits(Role.OPTION, name, self.origin.source, descent=Descent.LEARNED)

    def note_adapted_options(self) -> None:
        """Some optimizers keep estimates among their options, and those follow the training."""
        for number, (group, values) in enumerate(zip(self.groups, self.options_before)):
            for key, value in zip(self.options, values):
                if group.get(key) is not value and not is_same(group.get(key), value):
                    self.adapted.add(self.prefix + of_group(key, number))
