"""Runs inside the Python environment under test, and needs nothing there but torch.

worker.py locate                  where torch is, without importing it
worker.py about                   the versions of Python and Ray, without importing Ray
worker.py inspect [ADAPTER]       what this torch offers, and whether the adapter loads
worker.py serve ADAPTER DEVICE    lets the adapter answer samebits
"""

from __future__ import annotations

import ctypes
import importlib.util
import sys
from typing import Any, Callable

# The C signatures are in adapter/host.h.
HEAD = (ctypes.c_bool, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p)
READ = ctypes.CFUNCTYPE(*HEAD)
ADAM = ctypes.CFUNCTYPE(
    *HEAD,
    ctypes.c_bool,
    ctypes.POINTER(ctypes.c_void_p),
    ctypes.c_size_t,
    ctypes.POINTER(ctypes.c_double),
)
ADAM_NUMBERS = ("lr", "beta1", "beta2", "eps", "weight_decay")
CAPSULE_NAME = b"dltensor"  # a capsule keeps the pointer, not a copy


def say(key: str, value: object) -> None:
    """One fact a line, marked, because start-up hooks and libraries print too."""
    print(f"\nsamebits:{key}=" + " ".join(str(value).splitlines()), flush=True)


def locate() -> None:
    say("prefix", sys.prefix)
    spec = importlib.util.find_spec("torch")
    if spec and spec.has_location:  # a bare folder named torch has none
        say("module", spec.origin)


def about() -> None:
    from importlib import metadata

    say("python", sys.version.split()[0])
    if importlib.util.find_spec("ray"):
        for distribution in metadata.distributions(name="ray"):
            say("ray", distribution.version)
            break


def inspect(adapter: str | None = None) -> None:
    import torch

    say("version", torch.__version__)
    say("cxx11_abi", int(torch.compiled_with_cxx11_abi()))
    say("isa", torch.backends.cpu.get_cpu_capability())
    say("cuda", torch.version.cuda or "")
    if adapter:
        try:
            ctypes.CDLL(adapter)["samebits_serve"]
            say("adapter", "loads")
        except (OSError, AttributeError) as error:
            say("adapter", error)
        if torch.version.cuda:
            inspect_cuda()


def inspect_cuda() -> None:
    import torch

    try:
        torch.cuda.init()
        say("architectures", " ".join(torch.cuda.get_arch_list()))
        count = torch.cuda.device_count()
    except Exception as error:
        say("cuda.error", error)
        return
    say("devices", count)
    for index in range(count):
        try:
            say(f"cuda{index}.name", torch.cuda.get_device_name(index))
            major, minor = torch.cuda.get_device_capability(index)
            say(f"cuda{index}.capability", f"{major}.{minor}")
            torch.ones(2, device=f"cuda:{index}").sum().item()
        except Exception as error:
            say(f"cuda{index}.error", error)


def read(path: bytes) -> str:
    """The value of torch.PATH, calling functions on the way; empty if there is no such thing."""
    import torch

    value: Any = torch
    for name in path.decode().split("."):
        value = getattr(value, name, None)
        if callable(value):
            value = value()
    return "" if value is None else str(value)


def adam(path: bytes, decoupled: bool, pointers: Any, count: int, numbers: Any) -> str:
    import torch
    from torch.optim.adam import adam as adam_step
    from torch.optim.adamw import adamw as adamw_step

    capsule = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )(("PyCapsule_New", ctypes.pythonapi))
    steps, p, g, m, v, *v_max = (
        torch.from_dlpack(capsule(pointer, CAPSULE_NAME, None)) for pointer in pointers[:count]
    )
    options = {name: numbers[i] for i, name in enumerate(ADAM_NUMBERS)}
    options.update(foreach=path == b"foreach", fused=path == b"fused", amsgrad=bool(v_max))
    step: Any = adamw_step if decoupled else adam_step
    with torch.no_grad():
        step([p], [g], [m], [v], v_max, [steps], maximize=False, **options)
    return ""


def replying(function: Callable[..., str]) -> Callable[..., bool]:
    """An exception cannot cross C, so its text goes where the result would."""

    def callback(reply: int, capacity: int, *arguments: Any) -> bool:
        try:
            text, succeeded = function(*arguments), True
        except BaseException as error:
            text, succeeded = f"{type(error).__name__}: {error}", False
        data = text.encode(errors="replace")[: capacity - 1] + b"\0"
        ctypes.memmove(reply, data, len(data))
        return succeeded

    return callback


def serve(adapter: str, device: str) -> None:
    import torch

    if device != "cpu":
        torch.cuda.init()
        torch.cuda.set_device(device)
    entry = ctypes.CDLL(adapter).samebits_serve
    python = sys.version.split()[0]
    sys.exit(entry(device.encode(), python.encode(), READ(replying(read)), ADAM(replying(adam))))


if __name__ == "__main__":
    modes: dict[str, Callable[..., None]] = {
        mode.__name__: mode for mode in (locate, about, inspect, serve)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in modes:
        sys.exit(__doc__)
    modes[sys.argv[1]](*sys.argv[2:])
