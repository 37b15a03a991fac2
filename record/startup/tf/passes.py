"""What Python saw of the forward passes since the last step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from .. import library
from . import graphs
from .graphs import Values

MOST_BATCH_TENSORS = 64


class Passes:
    def __init__(self) -> None:
        self.layers: dict[int, Any] = {}
        self.batch: dict[int, Any] = {}  # by the id of each tensor or array
        self.results: dict[int, Any] = {}  # of layers and functions, so no batch
        self.samples = 0
        self.uncounted = 0  # the samples of a pass whose gradient has not been taken
        self.has_labels = False
        self.has_predictions = False  # which the batch may have been made from
        self.loss: Any = None

    def add_batch(self, values: Iterable[Any]) -> None:
        for value in values:
            if not is_data(value) or id(value) in self.results or id(value) in self.batch:
                continue
            self.uncounted = self.uncounted or value.shape[0]
            if len(self.batch) < MOST_BATCH_TENSORS:
                # The program may refill an array before the step ends.
                self.batch[id(value)] = value, np.array(value)

    def add_results(self, results: Any) -> None:
        if len(self.results) >= MOST_BATCH_TENSORS:
            self.results.clear()
        self.results.update((id(result), result) for result in tf.nest.flatten(results))

    def count_samples(self) -> None:
        self.samples += self.uncounted
        self.uncounted = 0


current = Passes()
found: Values = {}  # the variables that took part in this step, as its first pass found them
left: Values = {}  # the buffers as the last step left them, for the next within the same call


def is_data(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return bool(value.ndim)
    return (
        isinstance(value, tf.Tensor)
        and value.dtype not in (tf.resource, tf.variant)
        and bool(value.shape.rank)
        and not graphs.on_tape(value)
    )


def keep_state_of(layers: Iterable[Any]) -> None:
    """Before a forward pass. A tensor that is read from a variable shares its memory."""
    variables = {id(v): v for layer in layers for v in layer.weights if id(v) not in found}
    found.update(graphs.read(variables))


def take() -> Passes:
    global current
    taken, current = current, Passes()
    return taken


def forget(closing: bool) -> None:
    if closing:
        take()
        found.clear()
        left.clear()


library.contributors.append(forget)
