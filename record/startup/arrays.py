"""Hands NumPy arrays of any type to the recorder."""

from __future__ import annotations

from typing import Any

from . import library
from .library import Role

NUMBERS = (Role.COUNT, Role.RATE, Role.OPTION, Role.LOSS_SCALE, Role.LOSS)


def add(role: Role, name: str, values: Any, *, after: bool = False) -> None:
    kind = values.dtype.kind
    if kind in "OSU":  # TensorFlow's strings are objects
        library.state(role, name, repr(values.tolist()).encode(), after=after)
    elif role in NUMBERS and values.size == 1 and kind in "biufV":
        library.number(role, name, float(values.reshape(())), after=after)
    elif kind in "mM" or (kind == "u" and values.itemsize > 1):
        library.array(role, name, values.view(f"i{values.itemsize}"), after=after)
    elif kind == "c":
        parts = values.reshape(-1).copy().view(values.real.dtype)
        library.array(role, name, parts.reshape((*values.shape, 2)), after=after)
    else:
        native = values.astype(values.dtype.newbyteorder("="), copy=False)
        library.array(role, name, native, after=after)
