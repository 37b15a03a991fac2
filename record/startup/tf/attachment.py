"""The hooks in TensorFlow itself: functions, tapes, generators and tf.compat.v1's optimizers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import concrete_function, polymorphic_function
from tensorflow.python.framework import random_seed

from ..library import Seeding
from ..sources import users_line, wrap
from . import applying, graphs, origins, passes, randomness, steps, taps
from .notes import Marks, Notes, nesting, note, notes_of

Original = Callable[..., Any]

unscaled: Marks[Any] = Marks()  # the loss behind each scaled one


def call_function(original: Original, function: Any, *arguments: Any, **options: Any) -> Any:
    """Before any tracing, and before TensorFlow marks a compiled function's caller as compiled."""
    if (graph := graphs.current()) is None:
        steps.called_from = users_line()
    else:
        with graphs.guarded():
            notes = notes_of(graph)
            notes.was_compiled = graphs.is_compiled(graph)
            given = tf.nest.flatten([arguments, options], expand_composites=True)
            notes.passes_plain_arguments = all(map(taps.is_plain, given))
    return original(function, *arguments, **options)


def find_streams(variables: graphs.Values) -> None:
    for key, state in graphs.read(variables).items():
        variable = variables[key]
        loaded = origins.assigned.get(variable) or origins.loaded
        randomness.stream_of(variable).finds(np.asarray(state), loaded)


def leave_streams(variables: graphs.Values) -> None:
    for key, state in graphs.read(variables).items():
        randomness.stream_of(variables[key]).leaves(np.asarray(state))


def before_running(callee: Notes, arguments: list[Any]) -> None:
    find_streams(callee.streams)
    if callee.steps or callee.sealed:
        passes.keep_state_of(callee.layers.values())
    elif callee.differentiates or (callee.layers and graphs.tape_is_open()):
        passes.keep_state_of(callee.layers.values())
        passes.current.layers.update(callee.layers)
        passes.current.add_batch(arguments)
        if callee.differentiates:
            passes.current.has_labels = True
            passes.current.count_samples()
    elif callee.layers:
        passes.current.has_predictions = True


def after_running(callee: Notes) -> None:
    leave_streams(callee.streams)
    if callee.steps or callee.sealed:
        passes.found.clear()
        passes.left = {}
    elif callee.draws:
        randomness.global_seed.draw(seedlessly=callee.draws_seedlessly)


def call_graph(original: Original, function: Any, tensor_inputs: Any, captured_inputs: Any) -> Any:
    callee, is_eager = notes_of(function.graph), tf.executing_eagerly()
    work = functools.partial(original, function, tensor_inputs, captured_inputs)
    with graphs.guarded():
        if is_eager:
            before_running(callee, tensor_inputs)
        else:
            note(callee)
    result = applying.call_sealed(work, callee, tensor_inputs) if callee.sealed else work()
    if is_eager:
        with graphs.guarded():
            after_running(callee)
    return result


def take_gradient(original: Original, tape: Any, target: Any, *others: Any, **options: Any) -> Any:
    with graphs.guarded():
        loss = unscaled.get(target)
        if loss is None and isinstance(target, tf.Tensor) and target.shape.rank == 0:
            loss = target
        if (graph := graphs.current()) is None:
            passes.current.loss = loss
            passes.current.count_samples()
        else:
            note(Notes(differentiates=True))
            notes_of(graph).loss = loss
    return original(tape, target, *others, **options)


def draw_from(original: Original, generator: Any, *arguments: Any, **options: Any) -> Any:
    """Keras's generators and TensorFlow's both keep their `state` in a variable."""
    variables = {id(generator.state): generator.state}
    is_read = tf.executing_eagerly() and not graphs.is_replicated()
    with graphs.guarded():
        note(Notes(streams=variables))
        if is_read:
            find_streams(variables)
    with nesting.entered():
        result = original(generator, *arguments, **options)
    if is_read:
        with graphs.guarded():
            leave_streams(variables)
    return result


def follow_stream(variable: Any, kind: str, seeding: Seeding) -> None:
    stream = randomness.streams.put(variable, randomness.Stream(kind, seeding))
    if tf.executing_eagerly() and graphs.raw(variable) is not None:
        stream.finds(np.asarray(graphs.read({0: variable})[0]), None)


def make_generator(original: Original, generator: Any, *arguments: Any, **options: Any) -> None:
    original(generator, *arguments, **options)
    with graphs.guarded():
        has_seed = sys._getframe(2).f_code.co_name != "from_non_deterministic_state"
        seeding = Seeding.SEEDED if has_seed else Seeding.NONE
        follow_stream(generator.state, "tf.random.Generator", seeding)


def seed_an_operation(original: Original, op_seed: Any) -> Any:
    seeds = original(op_seed)
    with graphs.guarded():
        if tf.executing_eagerly():
            randomness.global_seed.draw(seedlessly=seeds[0] is None)
        else:
            note(Notes(draws=True, draws_seedlessly=seeds[0] is None))
    return seeds


def set_seed(original: Original, context: Any, seed: Any) -> None:
    original(context, seed)
    with graphs.guarded():
        randomness.global_seed.start(None if seed is None else int(seed), users_line())


def load(original: Original, *arguments: Any, **options: Any) -> Any:
    origins.loaded = users_line()
    return original(*arguments, **options)


def apply_v1(
    original: Original,
    optimizer: Any,
    grads_and_vars: Any,
    global_step: Any = None,
    *others: Any,
    **options: Any,
) -> Any:
    pairs = list(grads_and_vars)
    own = vars(optimizer)
    return applying.apply(
        lambda: original(optimizer, pairs, global_step, *others, **options),
        optimizer,
        [gradient for gradient, _ in pairs],
        [variable for _, variable in pairs],
        count=global_step,
        rate=lambda: own.get("_lr_t", own.get("_learning_rate_tensor")),
    )


def attach() -> None:
    with graphs.guarded():
        wrap(polymorphic_function.Function, "__call__", call_function)
        wrap(concrete_function.ConcreteFunction, "_call_flat", call_graph)
        wrap(tf.GradientTape, "gradient", take_gradient)
        wrap(tf.random.Generator, "__init__", make_generator)
        wrap(tf.random.Generator, "skip", draw_from)
        wrap(random_seed, "get_seed", seed_an_operation)
        wrap(random_seed.context.Context, "_set_global_seed", set_seed)
        wrap(tf.train.Checkpoint, "read", load)
        wrap(tf.compat.v1.train.Optimizer, "apply_gradients", apply_v1)
