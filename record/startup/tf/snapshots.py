"""TensorFlow's and Keras's objects in a samebits.snapshot."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .. import library
from ..library import Role, Source
from ..snapshot_values import Value, is_a, role_named, values_in
from . import applying, graphs, names, optimizers, randomness, taps
from .notes import Notes, note


def is_tensor(value: Any) -> bool:
    return isinstance(value, tf.Tensor) or optimizers.is_variable(value)


def is_keras(value: Any) -> bool:
    kinds = is_a(value, "keras", "Layer", "Optimizer") or is_a(
        value, "keras.random", "SeedGenerator"
    )
    return kinds and not is_a(value, "torch.nn", "Module")


def knows(value: Any) -> bool:
    if isinstance(value, (list, tuple, Mapping)):  # which TensorFlow may have made trackable
        return False
    return (
        is_tensor(value)
        or is_keras(value)
        or isinstance(value, (tf.__internal__.tracking.Trackable, tf.__internal__.CompositeTensor))
    )


def in_layer(name: str, layer: Any) -> Iterator[Value]:
    contents = names.contents_of(layer)
    for own, variable in contents.variables.items():
        yield Value(
            f"{name}/{own}", Role.PARAMETER if variable.trainable else Role.BUFFER, variable
        )
    for own, variable in contents.seeds.items():
        yield Value(f"{name}/{own}", Role.GENERATOR, variable)


def in_optimizer(name: str, optimizer: Any) -> Iterator[Value]:
    parameters: dict[str, Any] = {}
    for variable in optimizers.inner(optimizer)._trainable_variables:
        parameters[names.numbered(names.loose_name(variable), parameters)] = variable
    for (role, own), variable in optimizers.state_of(optimizer, parameters, "").items():
        yield Value(f"{name}/{own}", role, variable)
    if optimizers.is_variable(rate := optimizers.rate_setting(optimizer)):
        yield Value(f"{name}/lr", Role.RATE, rate)


def values_in_own(name: str, value: Any, depth: int) -> Iterator[Value]:
    if optimizers.is_variable(value):
        is_weight = value.trainable and graphs.raw(value).dtype.is_floating
        yield Value(name, role_named(name, Role.PARAMETER if is_weight else Role.BUFFER), value)
    elif isinstance(value, tf.Tensor):
        yield Value(name, role_named(name), value)
    elif isinstance(value, tf.random.Generator) or is_a(value, "keras.random", "SeedGenerator"):
        yield Value(name, Role.GENERATOR, value.state)
    elif is_a(value, "keras", "Layer"):
        yield from in_layer(name, value)
    elif is_a(value, "keras", "Optimizer"):
        yield from in_optimizer(name, value)
    elif isinstance(value, tf.compat.v1.train.Optimizer):
        for place, variable in enumerate(value.variables()):
            yield Value(f"{name}/{place}", Role.OPTIMIZER_STATE, variable)
    elif isinstance(value, (tf.data.Iterator, tf.data.Dataset)):
        library.gap("state", f"{name}, the place in a data set")
    elif isinstance(value, tf.__internal__.CompositeTensor):
        yield from values_in(name, tf.nest.flatten(value, expand_composites=True), depth + 1)
    else:
        for own, child in tf.train.TrackableView.children(value).items():
            if own != "save_counter":  # how often a run has saved is no part of its training
                yield from values_in(f"{name}/{own}", child, depth + 1)


def from_session(tensors: graphs.Values) -> graphs.Values:
    session = tf.compat.v1.get_default_session()
    for name, tensor in tensors.items():
        if session is None or not optimizers.is_variable(tensor):
            raise TypeError(
                f"snapshot: '{name}' has no value outside a session. Pass what session.run "
                "returns, or a variable within `with session.as_default()`"
            )
    values: graphs.Values = session.run({name: graphs.raw(v) for name, v in tensors.items()})
    return {name: np.asarray(value) for name, value in values.items()}


def with_arrays(
    write: Callable[[Any, Sequence[Value], Source], None], step: Any, values: list[Value]
) -> None:
    """Calls `write` with arrays in the place of TensorFlow's tensors, whenever they have values."""
    source, graph = graphs.line(), graphs.current()
    contents = {"step": step, **{value.name: value.content for value in values}}
    tensors = {name: content for name, content in contents.items() if is_tensor(content)}

    # A step records these as generators that drew, with what seeded them.
    followed = {n: stream for n, t in tensors.items() if (stream := randomness.streams.get(t))}

    def write_these(arrays: graphs.Values) -> None:
        for name, stream in followed.items():
            stream.name = stream.name or name
            stream.leaves(arrays.pop(name))
        known = [v for v in values if v.name in arrays or v.name not in tensors]
        filled = [v._replace(content=arrays.get(v.name, v.content)) for v in known]
        write(arrays.get("step", step), filled, source)

    if graph is not None and not graph.building_function:
        write_these(from_session(tensors) if tensors else {})
        return
    if graph is not None and graphs.is_being_saved():
        return
    if graph is not None and (reason := applying.seal(graph)):
        library.gap("compiled graphs", f"a snapshot under {reason}")
        return
    read = {
        **tensors,
        **graphs.read({n: t for n, t in tensors.items() if optimizers.is_variable(t)}),
    }
    if graph is None:
        write_these({name: np.asarray(tensor) for name, tensor in read.items()})
        return
    if not isinstance(step, int) and "step" not in read:
        raise TypeError(f"snapshot: the step must be a whole number, not {repr(step)[:60]}")
    for name in [name for name in read if name != "step" and not taps.can_read(read[name])]:
        library.gap("state", f"{name}, where reading it could change the graph's rounding")
        del read[name]
    note(Notes(steps=True))
    graphs.later(write_these, arrays=read)
