"""`record --simulate`: dropout on the CPU takes a GPU's path, and draws that GPU's masks."""

from __future__ import annotations

import ctypes
import sys
import threading
import warnings
from typing import Any

from . import generators, library
from .patching import after_each_call, replace

torch: Any = sys.modules["torch"]

# A CPU generator's saved state has a number, `normal_x`, that PyTorch leaves 0 and never reads. The
# offset travels there, so whatever saves and restores that state does the same for this generator.
OFFSET_AT = 5016

generator = (ctypes.c_uint64 * 2)()  # CUDA's seed and offset
registrations: list[Any] = []  # dropping them would undo them
# Set while the program's own dropout is under way, so that the judge's reruns draw nothing from it.
asking = threading.local()


def draw_mask(x: Any, p: float, in_place: bool) -> Any:
    mask = torch.empty(x.shape, dtype=torch.bool, device="cpu")
    storage = x.untyped_storage()
    if complaint := library.entry("simulated_mask")(
        generator,
        str(x.dtype).partition(".")[2].encode(),
        ctypes.c_void_p(storage.data_ptr()),
        (ctypes.c_int64 * (2 + 2 * x.dim()))(
            storage.nbytes(), x.storage_offset(), *x.shape, *x.stride()
        ),
        x.dim(),
        ctypes.c_double(p),
        ctypes.c_bool(in_place),
        ctypes.c_void_p(mask.data_ptr()),
    ):
        raise RuntimeError("the simulated GPU cannot draw: " + complaint.decode(errors="replace"))
    return mask


def native_dropout(x: Any, p: float, train: bool | None) -> tuple[Any, Any]:
    mask = torch.empty_like(x, dtype=torch.bool)
    if train is False:
        return x.clone(), mask.fill_(True)
    in_place = vars(asking).pop("in_place", None)
    if in_place is None:
        mask.bernoulli_(1 - p)
    else:
        mask.copy_(draw_mask(x, p, in_place))
    return x.mul(mask).mul_(0 if p == 1 else 1 / (1 - p)), mask


def dropout_kernel(operator: Any, *, in_place: bool) -> Any:
    def kernel(x: Any, p: float, train: bool) -> Any:
        is_plain = x.layout == torch.strided and x.is_floating_point() and x.numel() > 0
        if not (train and 0 < p < 1 and is_plain):
            return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, x, p, train)
        asking.in_place = in_place
        try:
            if in_place:
                return x.mul_(torch.native_dropout(torch.ones_like(x), p, True)[0])
            return torch.native_dropout(x, p, True)[0]
        finally:
            vars(asking).clear()

    return kernel


def offset_in(state: Any) -> Any:
    with torch._C.DisableTorchFunction():
        return ctypes.c_uint64.from_address(state.data_ptr() + OFFSET_AT)


def follow_default_generator() -> None:
    kind, default = torch.Generator, torch.default_generator
    get_state = kind.get_state

    def seeded(own: Any, *seed: Any) -> None:
        if own is default:
            generators.about_to_seed(generator)
            generator[:] = [default.initial_seed(), 0]
            generators.seeded(generator, repeatably=bool(seed))

    def saved_state(own: Any) -> Any:
        state = get_state(own)
        if own is default:
            offset_in(state).value = generator[1]
            generators.saved(generator)
        return state

    def restored(own: Any, state: Any) -> None:
        if own is default:
            generator[:] = [default.initial_seed(), offset_in(state).value]
            generators.restored(generator)

    generator[:] = [default.initial_seed(), 0]
    after_each_call(kind, "manual_seed", seeded)
    after_each_call(kind, "seed", seeded)
    replace(kind, "get_state", saved_state)
    after_each_call(kind, "set_state", restored)


def attach() -> None:
    name = library.entry("simulated_generator")()
    if name is None:
        return
    follow_default_generator()
    generators.follow(generator, bytes, name.decode())
    aten, kernels = torch.ops.aten, torch.library.Library("aten", "IMPL")
    registrations.append(kernels)
    kernels.impl("dropout", dropout_kernel(aten.dropout.default, in_place=False), "AutogradCPU")
    kernels.impl("dropout_", dropout_kernel(aten.dropout_.default, in_place=True), "AutogradCPU")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is replaced
        kernels.impl("native_dropout", native_dropout, "CPU")
