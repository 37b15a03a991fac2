"""Takes apart what samebits.snapshot is given. It imports no framework that is not in use."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import numbers
import random
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import generators, library
from .library import Role

MOST_DEPTH = 32


class Value(NamedTuple):
    name: str
    role: Role
    # A number, bytes, a text, a list of numbers, or an array, tensor or variable.
    content: Any


@functools.lru_cache(maxsize=4096)
def role_named(name: str, otherwise: Role = Role.OTHER) -> Role:
    role = ctypes.c_int(otherwise)
    library.call("role_named", name, ctypes.byref(role))
    return Role(role.value)


def is_a(value: Any, module: str, *kinds: str) -> bool:
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, kind, ())) for kind in kinds)


def is_real(value: Any) -> bool:
    """Whether a double holds it."""
    if isinstance(value, numbers.Integral):
        return abs(int(value)) < 2**53
    return isinstance(value, numbers.Real)


def is_followed(value: Any) -> bool:
    """Whether it is a generator that every step records anyway, with what seeded it."""
    if is_a(value, "numpy.random", "Generator"):
        value = value.bit_generator
    return (
        value is random
        or value is sys.modules.get("numpy.random")
        or id(value) in generators.followed
    )


def generator_state(value: Any) -> bytes | None:
    if isinstance(value, random.Random):
        return repr(value.getstate()).encode()
    if is_a(value, "numpy.random", "Generator"):
        value = value.bit_generator
    if is_a(value, "numpy.random", "BitGenerator"):
        state = value.state
    elif is_a(value, "numpy.random", "RandomState"):
        state = value.get_state(legacy=False)
    else:
        return None
    from .numpy_generators import bytes_of

    return bytes_of(state)


def in_torch(name: str, value: Any, depth: int) -> Iterator[Value]:
    if is_a(value, "torch", "Tensor"):
        yield Value(
            name, role_named(name, Role.PARAMETER if is_weight(value) else Role.OTHER), value
        )
    elif is_a(value, "torch", "Generator"):
        from .torch_generators import read

        yield Value(name, Role.GENERATOR, read(value))
    elif is_a(value, "torch.nn", "Module"):
        yield from (Value(f"{name}/{n}", Role.PARAMETER, p) for n, p in value.named_parameters())
        yield from (Value(f"{name}/{n}", Role.BUFFER, b) for n, b in value.named_buffers())
    else:
        saved = value.state_dict()
        for part in values_in(name, saved["state"], depth):
            yield part._replace(role=Role.OPTIMIZER_STATE)
        for number, group in enumerate(saved["param_groups"]):
            if "lr" in group:
                yield Value(f"{name}/lr/{number}", Role.RATE, group["lr"])


def is_weight(tensor: Any) -> bool:
    return bool(tensor.requires_grad and tensor.is_leaf)


def parts_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, (list, tuple, range)):
        return dict(zip(getattr(value, "_fields", range(len(value))), value))
    if isinstance(value, types.SimpleNamespace):
        return vars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(getattr(value, "state_dict", None)) and not isinstance(value, type):
        return dict(value.state_dict())
    return None


def values_in(name: str, value: Any, depth: int = 0) -> Iterator[Value]:
    if depth > MOST_DEPTH:
        subject = name.partition("/")[0]
        raise TypeError(f"snapshot: '{subject}' holds itself, or is nested over {MOST_DEPTH} deep")
    if value is None or is_followed(value):
        return
    if "tensorflow" in sys.modules:
        from .tf import snapshots

        if snapshots.knows(value):
            yield from snapshots.values_in_own(name, value, depth)
            return
    is_numbers = isinstance(value, (list, tuple)) and not hasattr(value, "_fields")
    if is_real(value) or isinstance(value, (str, bytes)):
        yield Value(name, role_named(name), value)
    elif isinstance(value, numbers.Number):  # such as a seed of 128 bits
        yield Value(name, role_named(name), str(value))
    elif is_numbers and value and all(map(is_real, value)):
        yield Value(name, role_named(name), list(value))
    elif (state := generator_state(value)) is not None:
        yield Value(name, Role.GENERATOR, state)
    elif (
        is_a(value, "torch", "Tensor", "Generator")
        or is_a(value, "torch.nn", "Module")
        or is_a(value, "torch.optim", "Optimizer")
    ):
        yield from in_torch(name, value, depth)
    elif hasattr(value, "__array__") and "numpy" in sys.modules and not isinstance(value, type):
        array = sys.modules["numpy"].asarray(value)
        if array.dtype.kind == "O":
            yield from values_in(name, array.tolist(), depth + 1)
        else:
            yield Value(name, role_named(name), array)
    elif (parts := parts_of(value)) is not None:
        for place, (key, part) in enumerate(parts.items()):
            label = key if isinstance(key, (str, int)) else place
            yield from values_in(f"{name}/{label}", part, depth + 1)
    else:
        raise TypeError(
            f"snapshot: '{name}' is a {type(value).__name__}. Pass numbers, arrays, tensors, "
            "variables, generators, models or optimizers, or lists and dicts of them"
        )
