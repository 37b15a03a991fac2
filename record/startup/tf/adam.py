"""Hands each update of Keras's Adam to record/keras_adam.cpp."""

from __future__ import annotations

import ctypes
import numbers
from typing import Any, NamedTuple

import numpy as np

from .. import library
from ..library import Role, Source
from . import graphs
from .graphs import Values

SLOTS = ("momentum", "velocity", "velocity_hat")


class Update(NamedTuple):
    """What is fixed about one variable's."""

    settings: tuple[float, ...]  # the betas, epsilon and the weight decay
    is_keras_own: bool  # no subclass has replaced the formula
    accumulation: int
    device: str


def update_of(optimizer: Any, variable: Any) -> Update | None:
    """None unless Adam's formula alone decides the variable's next value."""
    kinds = type(optimizer).__mro__
    adam = next((k for k in kinds if k.__module__ == "keras.src.optimizers.adam"), None)
    if adam is None or variable.constraint is not None or optimizer.ema_overwrite_frequency:
        return None
    decays = optimizer.weight_decay is not None and optimizer._use_weight_decay(variable)
    decay = optimizer.weight_decay if decays else 0
    settings = optimizer.beta_1, optimizer.beta_2, optimizer.epsilon, decay
    if not all(isinstance(setting, numbers.Real) for setting in settings):
        return None
    return Update(
        settings,
        all(kind.__module__.startswith("keras.") for kind in kinds[: kinds.index(adam)]),
        optimizer.gradient_accumulation_steps or 1,
        "cuda" if "GPU" in graphs.raw(variable).device else "cpu",
    )


def write(
    name: str,
    update: Update,
    *,
    iterations: int,
    rate: float,
    gradient: Any,
    before: Values,
    after: Values,
    source: Source,
) -> None:
    keys = [(Role.PARAMETER, name), *((Role.OPTIMIZER_STATE, f"{name}/{s}") for s in SLOTS)]
    pairs = [state[key] for key in keys if key in before for state in (before, after)]
    dense = [np.ascontiguousarray(values) for values in (gradient, *pairs)]
    if any((one.dtype, one.shape) != (dense[0].dtype, dense[0].shape) for one in dense):
        return
    step = iterations // update.accumulation + 1
    library.call(
        "keras_adam",
        name,
        (ctypes.c_double * 6)(step, rate, *update.settings),
        ctypes.c_bool(update.is_keras_own),
        update.device,
        gradient.dtype.name,
        ctypes.c_int64(gradient.size),
        (ctypes.c_void_p * len(dense))(*(values.ctypes.data for values in dense)),
        len(dense),
        source.file,
        ctypes.c_int64(source.line),
    )
