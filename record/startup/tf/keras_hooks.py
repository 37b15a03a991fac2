"""The hooks in Keras 3. `fit` and `train_on_batch` need none of their own: they call these."""

from __future__ import annotations

import sys
from typing import Any

import tensorflow as tf

from .. import library
from ..library import Seeding
from ..sources import wrap
from . import applying, graphs, optimizers, origins, passes, randomness
from .attachment import Original, draw_from, follow_stream, unscaled
from .notes import Notes, nesting, note


def apply(original: Original, optimizer: Any, grads: Any, trainable_variables: Any = None) -> Any:
    if trainable_variables is not None:
        trainable_variables = list(trainable_variables)
        if len(grads) > 0 and not optimizer.built:
            # As `apply` would at once. A checkpoint may be waiting to fill the slots.
            scope = sys.modules["keras.src.backend"].name_scope(optimizer.name, caller=optimizer)
            with nesting.entered(), scope:
                optimizer.build(trainable_variables)
            optimizer.built = True
    if len(grads) == 0 or not optimizer.built:
        return original(optimizer, grads, trainable_variables)
    return applying.apply(
        lambda: original(optimizer, grads, trainable_variables),
        optimizer,
        grads,
        trainable_variables or optimizer._trainable_variables,
    )


def update(
    original: Original, optimizer: Any, grads: Any, trainable_variables: Any, learning_rate: Any
) -> None:
    """The gradients are unscaled, accumulated and clipped by now."""
    original(optimizer, grads, trainable_variables, learning_rate)
    site = applying.running.site
    if site and optimizers.inner(site.optimizer) is optimizer:
        with graphs.guarded():
            site.follows(grads, trainable_variables, learning_rate)


def make_optimizer(original: Original, optimizer: Any, *arguments: Any, **options: Any) -> None:
    original(optimizer, *arguments, **options)
    optimizers.alive.add(optimizer)


def add_slot(original: Original, optimizer: Any, *arguments: Any, **options: Any) -> Any:
    slot = original(optimizer, *arguments, **options)
    with graphs.guarded():
        # Keras 3 and tf_keras call the two arguments by other names.
        named = ("reference_variable", "model_variable", "name", "variable_name")
        owner, name, *_ = *arguments, *(options[n] for n in named if n in options), None
        optimizers.slots.put(slot, (optimizers.identity(owner), name or "slot"))
    return slot


def scale_loss(original: Original, optimizer: Any, loss: Any) -> Any:
    scaled = original(optimizer, loss)
    if scaled is not loss and isinstance(loss, tf.Tensor) and loss.shape.rank == 0:
        unscaled.put(scaled, loss)
    return scaled


def call_layer(original: Original, layer: Any, *arguments: Any, **options: Any) -> Any:
    if nesting.inside:
        return original(layer, *arguments, **options)
    trains = False
    with graphs.guarded():
        if not tf.executing_eagerly():
            note(Notes(layers={id(layer): layer}))
        elif trains := graphs.tape_is_open() or options.get("training") is True:
            passes.keep_state_of([layer])
            passes.current.layers[id(layer)] = layer
            passes.current.add_batch(tf.nest.flatten([arguments, options]))
        if tf.executing_eagerly() and not graphs.tape_is_open() and layer.trainable_weights:
            # Putting a model together calls its layers too, on tensors that have no values.
            given = tf.nest.flatten([arguments, options])
            passes.current.has_predictions |= any(map(passes.is_data, given))
    with nesting.entered():
        result = original(layer, *arguments, **options)
    if trains:
        passes.current.add_results(result)
    return result


def call_loss(original: Original, loss: Any, y_true: Any, *arguments: Any, **options: Any) -> Any:
    if nesting.inside or not tf.executing_eagerly() or not graphs.tape_is_open():
        return original(loss, y_true, *arguments, **options)
    with graphs.guarded():
        passes.current.add_batch(tf.nest.flatten(y_true))
        passes.current.has_labels = True
    with nesting.entered():
        return original(loss, y_true, *arguments, **options)


def make(original: Original, subject: Any, *arguments: Any, **options: Any) -> None:
    original(subject, *arguments, **options)
    origins.made.put(subject, graphs.line())


def assign(original: Original, variable: Any, *arguments: Any, **options: Any) -> Any:
    if not nesting.inside and tf.executing_eagerly():
        source = origins.assigned.put(variable, graphs.line())
        if variable.trainable:
            origins.loaded = source
    return original(variable, *arguments, **options)


def make_seeds(original: Original, generator: Any, *arguments: Any, **options: Any) -> None:
    original(generator, *arguments, **options)
    with graphs.guarded():
        if generator.backend is sys.modules["keras.src.backend"]:
            is_global = sys._getframe(2).f_code.co_name == "global_seed_generator"
            has_seed = generator._initial_seed is not None
            seeding = Seeding.SEEDED if has_seed else randomness.seeding_by_python()
            follow_stream(generator.state, "keras.random" if is_global else "seed", seeding)


def schedule_rate(original: Original, callback: Any, *arguments: Any, **options: Any) -> None:
    original(callback, *arguments, **options)
    with graphs.guarded():
        if source := origins.of_function(callback.schedule):
            origins.assigned.put(optimizers.rate_setting(callback.model.optimizer), source)


def follow_metric(original: Original, callback: Any, *arguments: Any, **options: Any) -> None:
    original(callback, *arguments, **options)
    with graphs.guarded():
        origins.follow_metrics.put(optimizers.rate_setting(callback.model.optimizer), True)
        library.gap("state", "the best result and the wait that ReduceLROnPlateau goes by")


def attach(keras: Any) -> None:
    with graphs.guarded():
        base = sys.modules["keras.src.optimizers.base_optimizer"].BaseOptimizer
        for kind in (base, keras.optimizers.LossScaleOptimizer):
            wrap(kind, "apply", apply)
            wrap(kind, "scale_loss", scale_loss)
        wrap(base, "__init__", make_optimizer)
        wrap(base, "add_variable_from_reference", add_slot)
        wrap(keras.optimizers.Optimizer, "_backend_update_step", update)
        wrap(keras.layers.Layer, "__call__", call_layer)
        wrap(keras.losses.Loss, "__call__", call_loss)
        wrap(keras.random.SeedGenerator, "__init__", make_seeds)
        wrap(keras.random.SeedGenerator, "next", draw_from)
        variable = sys.modules["keras.src.backend"].Variable
        wrap(variable, "__init__", make)
        wrap(variable, "assign", assign)
        wrap(variable, "_restore_from_tensors", assign)
        for schedule in keras.optimizers.schedules.LearningRateSchedule.__subclasses__():
            wrap(schedule, "__init__", make)
        wrap(keras.callbacks.LearningRateScheduler, "on_epoch_begin", schedule_rate)
        wrap(keras.callbacks.ReduceLROnPlateau, "on_train_begin", follow_metric)
