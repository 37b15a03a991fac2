"""Loads the hook, which records PyTorch's calls, and makes Items of tensors through it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import library

torch: Any = sys.modules["torch"]


@functools.cache
def hook() -> ctypes.CDLL:
    """The first use starts it, and it runs until the process ends."""
    library.library()
    file = library.PREFIX / "share/samebits/kernels/torch/startup/hook.py"
    spec: Any = importlib.util.spec_from_file_location("samebits_hook", file)
    loader: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loader)
    entries: ctypes.CDLL = loader.entries()
    entries.samebits_record_calls.restype = ctypes.c_char_p
    entries.samebits_record_tensors.restype = ctypes.c_int64
    if complaint := entries.samebits_record_calls():
        raise RuntimeError("the hook cannot start: " + complaint.decode(errors="replace"))
    vars(entries)["replacements"] = contextlib.ExitStack()  # dropping it would undo them
    loader.assist(entries, vars(entries)["replacements"])
    return entries


@contextlib.contextmanager
def unrecorded() -> Iterator[None]:
    """For this package's own calls of PyTorch."""
    hook().samebits_record_pause(ctypes.c_bool(True))
    try:
        with torch.no_grad(), torch._C.DisableTorchFunction():
            yield
    finally:
        hook().samebits_record_pause(ctypes.c_bool(False))


def plain_parts(name: str, tensor: Any) -> list[tuple[str, Any]]:
    """Ordinary tensors that hold the values of another kind; none if there is no way to them."""
    if hasattr(tensor, "__tensor_flatten__"):  # a DTensor gives this rank's shard
        inner = tensor.__tensor_flatten__()[0]
        names = [name] if len(inner) == 1 else [f"{name}.{part}" for part in inner]
        return [(own, getattr(tensor, part)) for own, part in zip(names, inner)]
    if tensor.is_meta or torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python):
        return []
    if tensor.is_quantized:
        return [(name, tensor.dequantize())]
    if tensor.layout != torch.strided:
        return [(name, tensor.to_dense())]
    if tensor.is_conj() or tensor.is_neg():
        return [(name, tensor.resolve_conj().resolve_neg())]
    if not tensor.is_cpu and not tensor.is_cuda:
        return [(name, tensor.cpu())]
    return []


def tensors(role: library.Role, names: Sequence[str], values: Sequence[Any], after: bool) -> None:
    """Without `after`, a buffer that the forward pass has changed is read as the step found it."""
    with torch._C.DisableTorchFunction():
        addresses = (ctypes.c_void_p * len(values))(*[tensor._cdata for tensor in values])
    if not hook().samebits_record_tensors(
        role,
        library.joined(names),
        addresses,
        ctypes.c_int64(len(names)),
        ctypes.c_bool(after),
    ):
        return
    for name, tensor, unread in zip(names, values, addresses):
        if not unread:
            continue
        parts = []
        with contextlib.suppress(RuntimeError), unrecorded():
            parts = plain_parts(name, tensor)
        if not parts:
            library.gap("state", name)
        for part_name, part in parts:
            tensors(role, [part_name], [part], after)


def name_generator(generator: Any, name: str) -> None:
    hook()
    library.call("name_generator", ctypes.c_int64(generator._cdata), name)


def note_extensions(closing: bool) -> None:
    if closing:
        hook().samebits_record_extensions()


def attach() -> None:
    hook()
    library.contributors.append(note_extensions)
