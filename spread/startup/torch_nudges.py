"""Nudges PyTorch's weights once, and their gradients in each backward pass.

A gradient is nudged on its way to `.grad`, so before ranks average it, and replicas stay equal.
"""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from . import library


def memory_of(tensor: Any) -> Any:
    """The plain tensor that holds its values. None while tracing, or for another subclass."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    if not plain or tensor.is_meta or tensor.is_nested:
        return None
    if tensor.is_sparse:
        return tensor._values()
    return tensor if tensor.layout == torch.strided else None


def format_of(tensor: Any) -> str:
    real = {torch.complex64: torch.float32, torch.complex128: torch.float64}
    return str(real.get(tensor.dtype, tensor.dtype)).removeprefix("torch.")


def nudged(tensor: Any) -> Any:
    """A copy, made in host memory whatever the device. It can be differentiated like the tensor."""
    if tensor is None or memory_of(tensor) is None:
        return tensor
    copy = tensor.to("cpu", copy=True)
    values = memory_of(copy)
    count = values.numel() * (2 if values.is_complex() else 1)
    library.nudge(format_of(values), values.data_ptr(), count)
    return copy.to(tensor.device)


def all_nudged(tensors: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(map(nudged, tensors))


def nudge_weights(weights: Iterable[Any]) -> None:
    """As one seed gives other initial weights elsewhere. In 16 bits it would be real damage."""
    for weight in weights:
        if weight.requires_grad and weight.element_size() > 2 and weight not in nudged_weights:
            nudged_weights[weight] = True
            if memory_of(weight) is weight and 0 not in weight.stride():
                weight.data.copy_(nudged(weight.data))


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def note_pass(roots: list[Any], weighted: bool) -> None:
    rank = torch.distributed.get_rank() if is_distributed() else 0
    if weighted or len(roots) != 1 or memory_of(roots[0]) is None:
        return library.note_pass(rank)
    loss = memory_of(library.unscaled(roots[0]).detach().cpu())
    if loss.numel() != 1:
        return library.note_pass(rank)
    return library.note_pass(rank, format_of(loss), loss.data_ptr())


def ends_of(roots: list[Any]) -> tuple[list[Any], list[Any]]:
    """The graph's nodes that fill a `.grad`, and those that undo a cast of such a tensor."""
    waiting = [root.grad_fn for root in roots if getattr(root, "grad_fn", None) is not None]
    seen = set(waiting)
    leaves, casts = [], []
    while waiting:
        node = waiting.pop()
        inputs = [following for following, _ in node.next_functions if following is not None]
        if is_leaf(node):
            leaves.append(node)
        elif type(node).__name__ == "ToCopyBackward0" and any(map(is_leaf, inputs)):
            casts.append(node)  # under autocast, this is where a gradient has its 16 bits
        for following in inputs:
            if following not in seen:
                seen.add(following)
                waiting.append(following)
    return leaves, casts


def is_leaf(node: Any) -> bool:
    return type(node).__name__ == "AccumulateGrad"


@contextlib.contextmanager
def backward_pass(outputs: Any, weighted: bool, *, fills_grad: bool) -> Iterator[None]:
    roots = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    roots = [root for root in roots if isinstance(root, torch.Tensor)]
    note_pass(roots, weighted)
    leaves, casts = ends_of(roots) if library.RUN else ([], [])
    with contextlib.ExitStack() as hooks:
        for node in casts + leaves if fills_grad else casts:
            hooks.enter_context(node.register_prehook(all_nudged))
        yield
    # For hand-written updates. Ranks may use different weights, so there only an optimizer's do.
    if next(passes) == 0 and not is_distributed():
        nudge_weights(node.variable for node in leaves)


def before_step(optimizer: Any, *_: Any) -> None:
    if optimizer not in nudged_weights:
        nudged_weights[optimizer] = True
        nudge_weights(weight for group in optimizer.param_groups for weight in group["params"])


passes = itertools.count()
nudged_weights = torch.utils.weak.WeakIdKeyDictionary()  # and their optimizers


def attach() -> None:
    @library.around(torch.autograd, "backward")
    def backward(
        original: Any, tensors: Any, grad_tensors: Any = None, *more: Any, **options: Any
    ) -> Any:
        with backward_pass(tensors, grad_tensors is not None, fills_grad=True):
            return original(tensors, grad_tensors, *more, **options)

    @library.around(torch.autograd, "grad")
    def grad(
        original: Any,
        outputs: Any,
        inputs: Any,
        grad_outputs: Any = None,
        *more: Any,
        **options: Any,
    ) -> Any:
        with backward_pass(outputs, grad_outputs is not None, fills_grad=False):
            gradients = original(outputs, inputs, grad_outputs, *more, **options)
        if not library.RUN:
            return gradients
        if isinstance(gradients, dict):
            return {name: nudged(gradient) for name, gradient in gradients.items()}
        return all_nudged(gradients)

    library.watch_scaling(torch.amp.GradScaler, "scale")
    if library.RUN:
        sys.modules["torch.optim.optimizer"].register_optimizer_step_pre_hook(before_step)
