"""What samebits.snapshot does while it is being recorded."""

from __future__ import annotations

import contextlib
import struct
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from . import arrays, library, parts
from .library import Role, Seeding, Source
from .snapshot_values import Value, is_a, is_real, values_in
from .sources import users_line

LASTING = (
    Role.PARAMETER,
    Role.BUFFER,
    Role.OPTIMIZER_STATE,
    Role.COUNT,
    Role.LOSS_SCALE,
    Role.GENERATOR,
    Role.OTHER,
)


class Turns:
    """A snapshot ends a step, unless a hooked optimizer is ending them."""

    def __init__(self) -> None:
        self.progress = 0, 0  # as the last snapshot left it
        self.joined_as: float | None = None  # that one's step, if it ended none

    def joins(self, step: float) -> bool:
        part, steps = parts.progress()
        if part == self.progress[0]:
            joins = steps != self.progress[1] or step == self.joined_as
        else:
            joins = steps > 0 or awaits_optimizer()
        self.progress = part, steps if joins else steps + 1
        self.joined_as = step if joins else None
        return joins


turns = Turns()


def awaits_optimizer() -> bool:
    torch_steps = sys.modules.get(f"{__package__}.torch_steps")
    optimizers = sys.modules.get(f"{__package__}.tf.optimizers")
    return bool(torch_steps and torch_steps.made.alive()) or bool(optimizers and optimizers.alive)


def unrecorded(content: Any) -> contextlib.AbstractContextManager[None]:
    if not is_a(content, "torch", "Tensor"):
        return contextlib.nullcontext()
    from . import torch_calls

    return torch_calls.unrecorded()


def whole_number(step: Any) -> float:
    number = step
    if hasattr(step, "item") and all(extent == 1 for extent in step.shape):
        with unrecorded(step):
            number = step.item()
    if not is_real(number) or isinstance(number, bool) or not float(number).is_integer():
        raise TypeError(f"snapshot: the step must be a whole number, not {repr(step)[:60]}")
    return float(number)


def add(role: Role, name: str, content: Any, after: bool) -> None:
    if is_real(content):
        library.number(role, name, float(content), after=after)
    elif isinstance(content, (str, bytes)):
        data = content if isinstance(content, bytes) else content.encode(errors="replace")
        library.state(role, name, data, after=after)
    elif isinstance(content, list):
        data = struct.pack(f"{len(content)}d", *content)
        library.memory(role, name, "float64", (len(content),), data, after=after)
    elif not is_a(content, "torch", "Tensor"):
        arrays.add(role, name, content, after=after)
    elif role in arrays.NUMBERS and content.numel() == 1:
        with unrecorded(content):
            library.number(role, name, float(content), after=after)
    else:
        from . import torch_calls

        torch_calls.tensors(role, [name], [content], after)


def samples_in(values: Sequence[Value]) -> int:
    """A `batch_size`, or else the length of the batch's first array."""
    batch = [value for value in values if value.role == Role.BATCH]
    for name, _, content in batch:
        if name.endswith("batch_size") and not getattr(content, "shape", ()):
            with contextlib.suppress(TypeError):
                return int(whole_number(content))
    if not batch:
        return 0
    name, _, content = batch[0]
    if isinstance(content, list):  # perhaps the first of its rows
        stem, _, row = name.rpartition("/")
        rows = [value for value in batch if value.name.rpartition("/")[0] == stem]
        return len(rows) if row == "0" and "/" in stem else len(content)
    return int(next(iter(getattr(content, "shape", ())), 0))


def write(step: Any, values: Sequence[Value], source: Source) -> None:
    number = whole_number(step)
    joins = turns.joins(number)
    for name, role, content in (Value("step", Role.COUNT, number), *values):
        # The hooks have recorded what these are, and the step that they are of has ended.
        kept = Role.OTHER if joins and role not in (Role.COUNT, Role.GENERATOR) else role
        add(kept, name, content, kept in LASTING)
        seeding = Seeding.SEEDED if kept == Role.GENERATOR else Seeding.NONE
        library.traits(kept, name, source, seeding=seeding)
    if not joins:
        library.end_step(source, samples_in(values))


def take(step: Any, tensors: Mapping[str, Any]) -> None:
    if not parts.goes_on():
        return
    values = [value for name, given in tensors.items() for value in values_in(name, given)]
    if "tensorflow" in sys.modules:
        from .tf import snapshots

        snapshots.with_arrays(write, step, values)
    else:
        write(step, values, users_line())
