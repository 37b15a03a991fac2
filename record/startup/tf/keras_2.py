"""The optimizers of Keras 2, which is tf_keras since TensorFlow 2.16."""

from __future__ import annotations

import sys
from typing import Any

import tensorflow as tf

from .. import library
from ..sources import wrap
from . import applying, graphs
from .attachment import Original
from .keras_hooks import add_slot


def apply(
    original: Original, optimizer: Any, grads_and_vars: Any, *others: Any, **options: Any
) -> Any:
    pairs = list(grads_and_vars)
    variables = [variable for _, variable in pairs]
    library.gap("state", "what Keras 2's layers hold besides their trained weights")
    rate = None
    with graphs.guarded(), graphs.unseen():
        if hasattr(optimizer, "_decayed_lr") and not applying.seal(graphs.current()):
            rate = optimizer._decayed_lr(tf.float32)
    return applying.apply(
        lambda: original(optimizer, pairs, *others, **options),
        optimizer,
        [gradient for gradient, _ in pairs],
        variables,
        rate=lambda: optimizer.learning_rate if rate is None else rate,
    )


def attach(package: str = "tf_keras") -> None:
    with graphs.guarded():
        newer = sys.modules[package + ".src.optimizers.optimizer"]._BaseOptimizer
        legacy = sys.modules[package + ".src.optimizers.legacy.optimizer_v2"].OptimizerV2
        wrap(newer, "add_variable_from_reference", add_slot)
        for kind in (newer, legacy):
            wrap(kind, "apply_gradients", apply)
