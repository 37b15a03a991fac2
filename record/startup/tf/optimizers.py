"""What the optimizers of Keras 3, tf_keras and tf.compat.v1 hold."""

from __future__ import annotations

import numbers
import weakref
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from ..library import Role
from . import graphs, names
from .notes import Marks

Key = tuple[Role, str]

slots: Marks[tuple[Any, str]] = Marks()  # the identity of each one's parameter, and its own name
alive: weakref.WeakSet[Any] = weakref.WeakSet()  # those of Keras 3

NO_OPTIONS = {"name", "built", "lr", "learning_rate", "jit_compile"}
TIMELESS = {"SGD", "RMSprop", "Adagrad", "Adadelta", "Ftrl", "Lion"}  # no bias corrections
V1_OPTIONS = ("_beta1", "_beta2", "_epsilon", "_momentum", "_use_nesterov", "_decay", "_rho")


def identity(variable: Any) -> Any:
    return graphs.raw(variable)._unique_id


def inner(optimizer: Any) -> Any:
    return getattr(optimizer, "inner_optimizer", optimizer)


def is_variable(value: Any) -> bool:
    return isinstance(value, tf.Variable) or isinstance(getattr(value, "_value", None), tf.Variable)


def rate_setting(optimizer: Any) -> Any:
    """A number, a variable, a schedule or a function."""
    own = vars(inner(optimizer))
    return own.get("_learning_rate", own.get("_lr", own.get("_hyper", {}).get("learning_rate")))


def reads_its_count(optimizer: Any) -> bool:
    actual = inner(optimizer)
    return not (
        type(actual).__name__ in TIMELESS
        and is_variable(rate_setting(actual))
        and not getattr(actual, "use_ema", False)
        and not getattr(actual, "gradient_accumulation_steps", None)
    )


def own_variables(optimizer: Any) -> list[Any]:
    variables = optimizer.variables
    return list(variables if isinstance(variables, list) else variables())


def named_slots(optimizer: Any, parameters: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if hasattr(optimizer, "get_slot_names"):
        for slot in optimizer.get_slot_names():
            for name, parameter in parameters.items():
                try:
                    yield f"{name}/{slot}", optimizer.get_slot(parameter, slot)
                except KeyError:  # not made yet
                    continue
        return
    owners = {identity(parameter): name for name, parameter in parameters.items()}
    for variable in own_variables(optimizer):
        if (slot := slots.get(variable)) and slot[0] in owners:
            yield f"{owners[slot[0]]}/{slot[1]}", variable


def state_of(optimizer: Any, parameters: dict[str, Any], suffix: str) -> dict[Key, Any]:
    """Its variables, but for the rate's and the slots of other parameters."""
    state: dict[Key, Any] = {}
    actual = inner(optimizer)
    if is_variable(iterations := getattr(actual, "_iterations", None)):
        state[Role.COUNT, "iterations" + suffix] = iterations
    if actual is not optimizer and optimizer.built:
        state[Role.LOSS_SCALE, "loss scale" + suffix] = optimizer.dynamic_scale
        state[Role.LOSS_SCALE, "steps at this loss scale" + suffix] = optimizer.step_counter
    for name, slot in named_slots(actual, parameters):
        if slot is not None:
            state[Role.OPTIMIZER_STATE, name] = slot
    if hasattr(actual, "get_slot_names"):
        others = list(getattr(actual, "_non_slot_dict", {}).values())
    else:
        known = {id(iterations), id(rate_setting(actual))}
        others = [v for v in own_variables(actual) if id(v) not in known and not slots.get(v)]
    taken: set[str] = set()
    for variable in others:
        taken.add(name := names.numbered(names.loose_name(variable).split("/")[-1], taken))
        state[Role.OPTIMIZER_STATE, f"optimizer{suffix}/{name}"] = variable
    return state


def options_of(optimizer: Any, suffix: str) -> dict[str, Any]:
    """Numbers and texts."""
    actual = inner(optimizer)
    options: dict[str, Any] = {"optimizer" + suffix: type(actual).__name__}
    for name, value in vars(actual).items():
        is_option = name in V1_OPTIONS or not (name.startswith("_") or name in NO_OPTIONS)
        if is_option and isinstance(value, (numbers.Real, str, type(None))):
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            options[name.lstrip("_") + suffix] = value if is_number else str(value)
    return options
