"""PyTorch's default generators, and the user's own."""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any

from . import generators
from .library import Seeding
from .patching import after_each_call, replace
from .torch_calls import name_generator

torch: Any = sys.modules["torch"]
get_state = torch.Generator.get_state


def read(generator: Any) -> bytes:
    state = get_state(generator)
    with torch._C.DisableTorchFunction():
        return ctypes.string_at(state.data_ptr(), state.numel())


def follow_default(generator: Any, name: str) -> None:
    generators.follow(generator, read, name)
    name_generator(generator, name)


def made(generator: Any, *_arguments: Any, **_options: Any) -> None:
    """Every one begins with the same seed."""
    if generators.user_is_calling() and (own := generators.follow_own(generator, read, "torch")):
        own.named = name_generator
        name_generator(generator, own.wanted_name)
        generators.seeded(generator)


def seeded(generator: Any, *_arguments: Any) -> None:
    generators.seeded(generator)
    # CUDA puts a seeding off until it starts, which is on some other line.
    on_cpu = generators.followed[id(torch.default_generator)].start
    is_put_off = generator in torch.cuda.default_generators and not torch.cuda.is_initialized()
    if is_put_off and on_cpu.seeding == Seeding.SEEDED:
        on_gpu = generators.followed[id(generator)]
        on_gpu.start = on_gpu.start._replace(source=on_cpu.source)


def follow_cuda() -> None:
    for index, generator in enumerate(torch.cuda.default_generators):
        follow_default(generator, f"torch cuda:{index}")


def forget_cuda() -> None:
    """A fork cannot use it."""
    for key, generator in list(generators.followed.items()):
        if generator.read is read and generator.subject.device.type != "cpu":
            del generators.followed[key]


def attach() -> None:
    follow_default(torch.default_generator, "torch")
    torch.cuda._lazy_call(follow_cuda)  # when the program starts CUDA, if it ever does
    os.register_at_fork(after_in_child=forget_cuda)
    kind = torch.Generator
    # It is made in __new__, and object's __init__ refuses arguments once it is overridden.
    replace(kind, "__init__", lambda *_arguments, **_options: None)
    after_each_call(kind, "__init__", made)
    after_each_call(kind, "manual_seed", seeded, beforehand=generators.about_to_seed)
    after_each_call(kind, "seed", lambda generator: generators.seeded(generator, repeatably=False))
    after_each_call(kind, "get_state", generators.saved)
    for name in ("set_state", "__setstate__"):
        after_each_call(kind, name, generators.restored)
