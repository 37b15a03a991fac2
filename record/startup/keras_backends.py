"""Keras runs on several back ends. Its state is read on TensorFlow's."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import library
from .sources import users_line, wrap


def attach() -> None:
    keras = sys.modules["keras"]
    backend = keras.backend.backend() if hasattr(keras, "backend") else None

    def apply(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        library.gap("state", f"Keras's, on the {backend} back end")
        if backend == "torch":  # its calls are recorded, step by step
            library.end_step(users_line())
        return result

    base = sys.modules.get("keras.src.optimizers.base_optimizer")
    if backend == "tensorflow" and base:
        from .tf import keras_hooks

        keras_hooks.attach(keras)
    elif backend == "tensorflow":
        from .tf import keras_2

        keras_2.attach("keras")
    elif base:
        wrap(base.BaseOptimizer, "apply", apply)
