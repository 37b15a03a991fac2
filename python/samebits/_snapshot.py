"""Gives `samebits record` the state of a loop that it cannot hook."""

from __future__ import annotations

import importlib
import sys
from typing import Any

STARTUP = "_samebits_startup"  # what `samebits record` loads into each Python of its command


def snapshot(step: Any, **tensors: Any) -> None:
    """Records the state after one step of training. It does nothing outside `samebits record`.

        samebits.snapshot(step, weights=w, m=m, v=v, lr=lr, batch=(x, y), rng=rng, loss=loss)

    `step` is a whole number, or a tensor or variable that holds one. The values may be numbers,
    texts, the arrays, tensors, variables and generators of NumPy, TensorFlow and PyTorch, models,
    optimizers, a `tf.train.Checkpoint`, and lists and dicts of these. Where a value's type does not
    say what it is, its name does. It also works inside `tf.function`.

    While recording, anything else raises TypeError, and nothing of that call is recorded.
    """
    if STARTUP in sys.modules:
        importlib.import_module(STARTUP + ".snapshots").take(step, tensors)


# Tells TensorFlow's AutoGraph to call it as it is.
vars(snapshot)["autograph_info__"] = None
