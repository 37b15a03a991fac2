"""Shows the hook each unfused step of SGD, Adam and AdamW, which is many operators to PyTorch.

What is wrapped is the function that does a step's arithmetic. By then a closure has run and the
state exists, and a subclass with arithmetic of its own does not come here.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Signature(NamedTuple):
    """The names of a step's lists of tensors, in their order, and of its options."""

    tensors: str
    numbers: str
    flags: str


ADAM = Signature(
    "param grad exp_avg exp_avg_sq max_exp_avg_sq step",
    "lr beta1 beta2 eps weight_decay",
    "amsgrad maximize capturable",
)
SGD = Signature(
    "param grad momentum_buffer", "lr momentum dampening weight_decay", "nesterov maximize"
)
SIGNATURES = {"Adam": ADAM, "AdamW": ADAM, "SGD": SGD}
PATHS = {"single": "_single_tensor_", "foreach": "_multi_tensor_"}


def addresses(tensors: Sequence[Any]) -> Any:
    return (ctypes.c_void_p * len(tensors))(*[None if t is None else t._cdata for t in tensors])


def flattened(lists: Sequence[list[Any]]) -> list[Any]:
    """A list that a step has no use for is empty."""
    return [tensor for column in lists for tensor in column or [None] * len(lists[0])]


class WatchedStep:
    def __init__(self, hook: ctypes.CDLL, original: Any, optimizer: str, path: str) -> None:
        self.hook = hook
        self.original = original
        self.optimizer = optimizer
        self.path = path.encode()
        signature = SIGNATURES[optimizer]
        self.names = [names.encode() for names in signature]
        self.columns = len(signature.tensors.split())
        self.options = signature.numbers.split() + signature.flags.split()

    def __call__(self, lists: Sequence[Any], options: dict[str, Any]) -> None:
        torch = sys.modules["torch"]
        values: list[Any] = [options.get(name) for name in self.options]
        rate = values[0] if isinstance(values[0], torch.Tensor) else None
        if rate is not None:
            values[0] = 0
        ordinary = (
            len(lists) == self.columns
            and all(type(column) is list and len(column) in (0, len(lists[0])) for column in lists)
            and all(isinstance(value, (int, float)) for value in values)
            and not options.get("differentiable")
            and not torch.overrides.has_torch_function([*flattened(lists), rate])
        )
        if not ordinary:
            self.original(*lists, **options)
            return
        numbers = (ctypes.c_double * len(values))(*values)
        done = self.step_some(lists, options, numbers, rate)
        while done < len(lists[0]):
            rest = [column[done:] for column in lists]
            taken = self.step_some(rest, options, numbers, rate)
            lists[-1][done:] = rest[-1]
            done += taken

    def step_some(self, lists: Sequence[Any], options: Any, numbers: Any, rate: Any) -> int:
        """Steps as many parameters as the hook asks for, which is usually all of them."""
        name = "AdamW" if options.get("decoupled_weight_decay") else self.optimizer
        count = len(lists[0])
        after = None
        try:
            tensors = addresses([*flattened(lists), rate])
            taken: int = self.hook.samebits_step_begins(
                name.encode(), self.path, *self.names, tensors, ctypes.c_int64(count), numbers
            )
            part = lists if taken == count else [column[:taken] for column in lists]
            self.original(*part, **options)
            if taken < count:
                lists[-1][:taken] = part[-1]  # SGD's first step puts its buffers there
            after = addresses(flattened(lists))
        finally:
            self.hook.samebits_step_ends(after)
        return taken


def wrapper_of(watched: WatchedStep) -> Any:
    original = watched.original
    is_compiling = sys.modules["torch"].compiler.is_compiling

    # torch.compile traces this, so it uses no global name.
    def step(*lists: Any, **options: Any) -> Any:
        return original(*lists, **options) if is_compiling() else watched(lists, options)

    vars(step)["__prepare_scriptable__"] = lambda: original  # what TorchScript compiles
    return step


def replacements(hook: ctypes.CDLL) -> Iterator[tuple[Any, str, Any]]:
    """A module, the name of a function in it, and what to put there."""
    hook.samebits_step_begins.restype = ctypes.c_int64
    hook.samebits_step_ends.restype = None
    for optimizer in SIGNATURES:
        module = sys.modules.get("torch.optim." + optimizer.lower())
        for path, prefix in PATHS.items():
            name = prefix + optimizer.lower()
            if original := getattr(module, name, None):  # from torch 2.7 on, Adam's serve AdamW
                yield module, name, wrapper_of(WatchedStep(hook, original, optimizer, path))
