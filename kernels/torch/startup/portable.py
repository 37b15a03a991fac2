"""Makes this process's PyTorch portable. It needs nothing else installed.

The binding replaces the kernels. What is left here is where PyTorch's Python picks a path.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

SINGLE, FOREACH, FUSED = "_single_tensor_", "_multi_tensor_", "_fused_"


@functools.cache
def binding(hook: Any) -> ctypes.CDLL:
    loaded: ctypes.CDLL = hook.load("portable", "the portable kernels' binding")
    loaded.samebits_portable_attach.restype = ctypes.c_char_p
    return loaded


def adam_step(torch: Any, loop: Any, fused: Any) -> Any:
    """One pass over memory, and no `beta ** step` by the C library."""

    def step(*lists: Any, **options: Any) -> Any:
        parameters = lists[0]
        plain = (
            not options.get("differentiable")
            and all(p.dtype in (torch.float32, torch.float64) for p in parameters)
            and all(type(p) in (torch.Tensor, torch.nn.Parameter) for p in parameters)
        )
        if not plain:
            return loop(*lists, **options)
        betas = {name: float(options[name]) for name in ("beta1", "beta2")}
        # The fused step does not tell autograd that it has written to them.
        torch.autograd.graph.increment_version(parameters)
        return fused(*lists, **{**options, **betas})

    return step


def forwarding_to(function: Any) -> Any:
    """A function of its own, which can take the name of the one that it replaces."""
    return lambda *lists, **options: function(*lists, **options)


def optimizer_steps(torch: Any) -> Iterator[tuple[Any, str, Any]]:
    """A module, the name of a function in it, and what to put there."""
    for full_name, module in list(sys.modules.items()):
        name = full_name.removeprefix("torch.optim.")
        loop = getattr(module, SINGLE + name, None) if name != full_name else None
        if loop is None:
            continue
        if name in ("adam", "adamw"):  # from torch 2.7 on, Adam's functions serve AdamW
            loop = adam_step(torch, loop, getattr(module, FUSED + name))
        for path in (SINGLE, FOREACH, FUSED) if name == "adagrad" else (SINGLE, FOREACH):
            yield module, path + name, forwarding_to(loop)


def truncated_normal(torch: Any, own: Any) -> Any:
    """By the inverse of the distribution function. PyTorch's method changes with its release."""

    def fill(
        tensor: Any, mean: float, std: float, a: float, b: float, generator: Any = None
    ) -> Any:
        scale, inside = std * 1.4142135623730951, 1 - 1 / (1 << 24)
        ends = torch.tensor([a - mean, b - mean], dtype=torch.float32, device="cpu").div(scale)
        low, high = ends.erf().clamp(-inside, inside).tolist()
        if not high - low > 1 / 256:  # a far tail, which float32 resolves too coarsely
            return own(tensor, mean, std, a, b, generator=generator)
        with torch.no_grad():
            shares = torch.empty_like(tensor, dtype=torch.float32)
            shares.uniform_(low, high, generator=generator)
            return tensor.copy_(shares.erfinv_()).mul_(scale).add_(mean).clamp_(a, b)

    return fill


def other_choices(torch: Any) -> Iterator[tuple[Any, str, Any]]:
    """Likewise, where another device, processor or release would take other steps."""
    is_deterministic = torch.are_deterministic_algorithms_enabled
    run_backward = torch.autograd._engine_run_backward

    # When that is on, torch.nn.functional decomposes interpolation, padding and pooling on a GPU.
    def is_deterministic_elsewhere() -> Any:
        asker = sys._getframe(1).f_globals.get("__name__")
        return asker != "torch.nn.functional" and is_deterministic()

    def run_backward_in_place(*arguments: Any, **options: Any) -> Any:
        with torch.autograd.set_multithreading_enabled(False):
            return run_backward(*arguments, **options)

    yield torch, "are_deterministic_algorithms_enabled", is_deterministic_elsewhere
    yield torch.autograd, "_engine_run_backward", run_backward_in_place
    yield torch.optim.swa_utils, "_get_foreach_kernels_supported_devices", lambda: ()
    yield torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT"  # torchvision goes by it
    init = torch.nn.init
    yield init, "_no_grad_trunc_normal_", truncated_normal(torch, init._no_grad_trunc_normal_)


def switch_off(undo: contextlib.ExitStack, is_on: Any, turn: Any) -> None:
    undo.callback(turn, is_on())
    turn(False)


def keep_eager(undo: contextlib.ExitStack) -> None:
    """Compiled code has kernels of its own, which no dispatcher sees."""
    undo.enter_context(sys.modules["torch"].compiler.set_stance("force_eager"))


def attach(hook: Any, undo: contextlib.ExitStack) -> None:
    """Until `undo` is closed. `hook` is the module of hook.py."""
    torch = sys.modules["torch"]
    complaint = binding(hook).samebits_portable_attach()
    if complaint:
        raise RuntimeError("the portable kernels cannot start: " + complaint.decode())
    undo.callback(binding(hook).samebits_portable_detach)
    for replacement in (*optimizer_steps(torch), *other_choices(torch)):
        undo.enter_context(hook.replaced(*replacement))
    mha, jit = torch.backends.mha, torch._C
    switch_off(undo, mha.get_fastpath_enabled, mha.set_fastpath_enabled)
    switch_off(undo, jit._jit_texpr_fuser_enabled, jit._jit_set_texpr_fuser_enabled)
    switch_off(undo, lambda: sys.float_info.min / 2 == 0, torch.set_flush_denormal)
    undo.enter_context(hook.replaced(torch, "set_flush_denormal", lambda mode: not mode))
    hook.dispatch_custom_operators(torch, undo)


def pass_on(undo: contextlib.ExitStack, allows_gaps: bool, isa: str) -> None:
    """Until `undo` is closed, a Python that is started is portable too, as under the command."""
    paths = os.path.dirname(__file__), os.environ.get("PYTHONPATH")
    variables = {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "SAMEBITS_PORTABLE": os.environ.get("SAMEBITS_PORTABLE") or os.devnull,  # keeps no journal
        "SAMEBITS_PORTABLE_GAPS": "allowed" if allows_gaps else "",
        "SAMEBITS_ISA": isa,
    }
    for name, value in variables.items():
        if name in os.environ:
            undo.callback(os.environ.update, {name: os.environ[name]})
        else:
            undo.callback(os.environ.pop, name, None)
        os.environ[name] = value


UNTIL_EXIT = contextlib.ExitStack()  # never closed


def attach_as_commanded(hook: Any) -> None:
    """With the settings of the `samebits portable` that started this process."""
    library = hook.library()
    library.samebits_portable_join.restype = ctypes.c_char_p
    complaint = library.samebits_portable_join()
    if complaint:
        raise RuntimeError(complaint.decode(errors="replace"))
    attach(hook, UNTIL_EXIT)
