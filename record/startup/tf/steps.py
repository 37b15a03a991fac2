"""One place where the program applies an optimizer, and the step that ends there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .. import arrays, library
from ..library import Descent, Role, Source
from . import adam, graphs, names, optimizers, origins, passes, randomness, taps
from .graphs import Values
from .notes import Notes, notes_of
from .optimizers import Key

called_from = Source()  # the line that called the outermost function that is running


def notes_here() -> Notes:
    """Of all that has been traced so far. Empty when running eagerly."""
    return next((notes_of(g) for g in reversed(list(graphs.outwards(graphs.current())))), Notes())


def readable(tensors: Values, what: str) -> Values:
    kept = {key: tensor for key, tensor in tensors.items() if taps.can_read(tensor)}
    if len(kept) < len(tensors):
        library.gap("state", f"{what}, where reading it could change the graph's rounding")
    return kept


class Site:
    def __init__(self, optimizer: Any, variables: Sequence[Any], count: Any = None) -> None:
        self.optimizer = optimizer
        self.count = count  # a global_step
        self.notes = Notes()
        self.notes.include(notes_here())
        self.source = graphs.line()
        # One graph serves every later `fit`, on whatever line that is called.
        self.is_the_callers = graphs.current() is not None and self.source == called_from
        contents = names.contents_of_all((self.notes.layers or passes.current.layers).values())
        for name, variable in contents.seeds.items():
            randomness.stream_of(variable).name = name
        owned = {optimizers.identity(v): name for name, v in contents.variables.items()}
        self.parameters: dict[str, Any] = {}
        for variable in variables:
            name = owned.get(optimizers.identity(variable)) or names.numbered(
                names.loose_name(variable), {*self.parameters, *contents.variables}
            )
            self.parameters[name] = variable
        self.buffers = {n: v for n, v in contents.variables.items() if n not in self.parameters}
        self.suffix = names.optimizer_suffix(self.parameters)
        self.options = optimizers.options_of(optimizer, self.suffix)
        self.count_matters = count is not None or optimizers.reads_its_count(optimizer)
        # A loss scaler skips the steps that overflow, so the count follows the values.
        self.skips = optimizers.inner(optimizer) is not optimizer
        self.variables: dict[Key, Any] = {}
        self.updates: dict[str, adam.Update] = {}
        self.gradients: Values = {}
        self.rate: Values = {}

    def read_state(self) -> Values:
        self.variables = {(Role.PARAMETER, name): v for name, v in self.parameters.items()}
        self.variables.update(optimizers.state_of(self.optimizer, self.parameters, self.suffix))
        if self.count is not None:
            self.variables[Role.COUNT, "global_step" + self.suffix] = self.count
        return graphs.read(self.variables)

    def follows(self, gradients: Sequence[Any], variables: Sequence[Any], rate: Any) -> None:
        """What the update was given. The operations that read these must have been made."""
        known = {optimizers.identity(v): name for name, v in self.parameters.items()}
        tensors = {}
        for gradient, variable in zip(gradients, variables):
            name = known[optimizers.identity(variable)]
            if isinstance(gradient, tf.IndexedSlices):
                tensors[name] = gradient.values
            elif gradient is not None:
                tensors[name] = gradient
                if update := adam.update_of(optimizers.inner(self.optimizer), variable):
                    self.updates[name] = update
        rates = {} if rate is None else {"lr" + self.suffix: rate}
        graphs.later(
            self.keep,
            gradients=readable(tensors, "a gradient"),
            rate=graphs.read(rates)
            if optimizers.is_variable(rate)
            else readable(rates, "the rate"),
        )

    def keep(self, gradients: Values, rate: Values) -> None:
        self.gradients, self.rate = gradients, rate

    def end(self, before: Values, batch: Sequence[Any], loss: Any, rate: Any = None) -> None:
        graphs.later(
            self.write,
            before=before,
            after=self.read_state(),
            buffers=graphs.read(self.buffers),
            streams=graphs.read(self.notes.streams),
            batch=readable(dict(enumerate(batch)), "a tensor of the batch"),
            loss={"loss" + self.suffix: loss} if loss is not None and taps.can_read(loss) else {},
            rate={} if rate is None else {"lr" + self.suffix: rate},
        )

    def write(
        self,
        *,
        before: Values,
        after: Values,
        buffers: Values,
        streams: Values,
        batch: Values,
        loss: Values,
        rate: Values,
    ) -> None:
        source = called_from if self.is_the_callers else self.source
        gradients, rate = self.gradients, rate or self.rate
        self.gradients, self.rate = {}, {}
        seen = passes.take()
        self.write_state(before, after, source)
        self.write_buffers(buffers, source)
        self.write_settings(rate, source)
        for name, values in gradients.items():
            arrays.add(Role.GRADIENT, name, values)
        if not loss and seen.loss is not None:
            loss = {"loss" + self.suffix: np.asarray(seen.loss)}
        for name, values in loss.items():
            arrays.add(Role.LOSS, name, values)
        for key, state in streams.items():
            randomness.stream_of(self.notes.streams[key]).leaves(state)
        if self.notes.draws:
            randomness.global_seed.draw(seedlessly=self.notes.draws_seedlessly)
        count = Role.COUNT, "iterations" + self.suffix
        if count in before and after[count] - before[count] > 1:
            library.gap("compiled graphs", "all but the last of the steps within one call")
        for name in gradients if rate else ():
            if name in self.updates:
                adam.write(
                    name,
                    self.updates[name],
                    iterations=int(before[count]),
                    rate=float(*rate.values()),
                    gradient=gradients[name],
                    before=before,
                    after=after,
                    source=source,
                )
        library.end_step(source, write_batch(list(batch.values()), seen, source))

    def write_state(self, before: Values, after: Values, source: Source) -> None:
        for (role, name), values in after.items():
            if (role, name) in before:
                arrays.add(role, name, before[role, name])
            arrays.add(role, name, values, after=True)
            origin = origins.of_variable(self.variables[role, name], source)
            is_used = role != Role.COUNT or self.count_matters
            descent = Descent.LEARNED if role == Role.COUNT and self.skips else Descent.NONE
            library.traits(role, name, origin, used=is_used, descent=descent)

    def write_buffers(self, after: Values, source: Source) -> None:
        left = {}
        for name, values in after.items():
            key = id(self.buffers[name])
            before = passes.found.get(key, passes.left.get(key))
            if before is not None:
                arrays.add(Role.BUFFER, name, np.asarray(before))
            arrays.add(Role.BUFFER, name, values, after=True)
            library.traits(Role.BUFFER, name, origins.of_variable(self.buffers[name], source))
            left[key] = values
        for variable in (*self.buffers.values(), *self.parameters.values()):
            passes.found.pop(id(variable), None)
        passes.left = left

    def write_settings(self, rate: Values, source: Source) -> None:
        made = origins.made.get(getattr(self.optimizer, "_iterations", None)) or source
        setting = optimizers.rate_setting(self.optimizer)
        for name, values in rate.items():
            arrays.add(Role.RATE, name, values)
            follows_skips = self.skips and not optimizers.is_variable(setting)
            is_learned = follows_skips or origins.follow_metrics.get(setting)
            descent = Descent.LEARNED if is_learned else Descent.NONE
            library.traits(Role.RATE, name, origins.of_rate(setting) or made, descent=descent)
        for name, value in self.options.items():
            if isinstance(value, str):
                library.text(Role.OPTION, name, value)
            else:
                library.number(Role.OPTION, name, value)
        library.sources(Role.OPTION, library.joined(list(self.options)), made)


def write_batch(traced: list[Any], seen: passes.Passes, source: Source) -> int:
    """Returns the number of samples."""
    batch = [values for values in traced if values.ndim > 0]
    samples = batch[0].shape[0] if batch else seen.samples + seen.uncounted
    if not batch:
        batch = [values for _, values in seen.batch.values()]
        if not (batch and seen.has_labels):
            library.gap("state", "the labels" if batch else "the batch")
    for place, values in enumerate(batch):
        is_learned = seen.has_predictions and values.dtype.kind in "fV"
        descent = Descent.OUTSIDE | (Descent.LEARNED if is_learned else Descent.NONE)
        arrays.add(Role.BATCH, f"batch[{place}]", values)
        library.traits(Role.BATCH, f"batch[{place}]", source, descent=descent)
    return int(samples)
