"""Nudges what a GradientTape returns, also in tf.function, and the weights that `fit` trains."""

from __future__ import annotations

import sys
import weakref
from typing import Any

from . import library


def nudged_array(values: Any) -> Any:
    copy = sys.modules["numpy"].array(values, order="C")
    library.nudge(copy.dtype.name, copy.ctypes.data, copy.size)
    return copy


def note_pass(loss: Any) -> bool:
    values = sys.modules["numpy"].asarray(loss)
    library.note_pass(0, values.dtype.name if values.size == 1 else "", values.ctypes.data)
    return True


def nudged(tf: Any, gradient: Any) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(nudged(tf, gradient.values), gradient.indices, gradient.dense_shape)
    if not isinstance(gradient, tf.Tensor):
        return gradient
    # Under mixed precision, the gradient has its 16 bits before this cast.
    if tf.is_symbolic_tensor(gradient) and gradient.op.type == "Cast":
        return tf.cast(nudged(tf, gradient.op.inputs[0]), gradient.dtype)

    def through_host(values: Any) -> Any:
        moved = tf.numpy_function(nudged_array, [values], values.dtype, stateful=False)
        return tf.ensure_shape(moved, values.shape)

    return tf.grad_pass_through(through_host)(gradient)


def attach() -> None:
    tf = sys.modules["tensorflow"]
    graphs = sys.modules["tensorflow.python.ops.control_flow_util"]

    def gradient(original: Any, tape: Any, target: Any, *more: Any, **options: Any) -> Any:
        gradients = original(tape, target, *more, **options)
        if graphs.GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph()):
            return gradients  # XLA cannot call the host
        loss = library.unscaled(target) if isinstance(target, tf.Tensor) else False
        tf.numpy_function(note_pass, [tf.stop_gradient(loss)], tf.bool)
        if not library.RUN:
            return gradients
        return tf.nest.map_structure(lambda one: nudged(tf, one), gradients)

    library.around(tf.GradientTape, "gradient")(gradient)
    tf.GradientTape.gradient = tf.autograph.experimental.do_not_convert(tf.GradientTape.gradient)


def attach_to_keras() -> None:
    """With PyTorch as its backend, the backward pass is nudged like any other."""
    keras = sys.modules["keras"]
    if keras.__version__.startswith("2.") or keras.backend.backend() != "tensorflow":
        return
    library.watch_scaling(keras.optimizers.LossScaleOptimizer, "scale_loss")
    nudged_models: weakref.WeakSet[Any] = weakref.WeakSet()

    @library.around(keras.Model, "make_train_function")
    def make_train_function(original: Any, model: Any, *more: Any, **options: Any) -> Any:
        if library.RUN and model not in nudged_models:
            nudged_models.add(model)
            for weight in model.trainable_weights:
                if weight.dtype in ("float32", "float64"):
                    weight.assign(nudged_array(weight.numpy()))
        model.jit_compile = False
        return original(model, *more, **options)
