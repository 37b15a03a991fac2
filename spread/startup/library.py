"""Calls api/spread_api.cpp. spread/nudge.h says what a nudge is."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import folder

PREFIX = Path(__file__).parents[4]  # this is PREFIX/share/samebits/spread/startup/library.py
RUN = int(os.environ.get("SAMEBITS_NUDGE", "0"))  # 0 is only watched

LIBRARY = ctypes.CDLL(str(PREFIX / "lib/libsamebits.so"))
LEADING: list[Any] = [ctypes.c_char_p, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p]
LIBRARY.samebits_spread_pass.argtypes = LEADING
LIBRARY.samebits_spread_nudge.argtypes = [*LEADING, ctypes.c_size_t]
LIBRARY.samebits_spread_pass.restype = LIBRARY.samebits_spread_nudge.restype = ctypes.c_char_p

scaling = threading.local()


def check(complaint: bytes | None) -> None:
    if complaint:
        raise RuntimeError("samebits spread: " + os.fsdecode(complaint))


def nudge(form: str, address: int, count: int) -> None:
    check(LIBRARY.samebits_spread_nudge(os.fsencode(folder), RUN, form.encode(), address, count))


def note_pass(rank: int, form: str = "", loss_address: int = 0) -> None:
    check(LIBRARY.samebits_spread_pass(os.fsencode(folder), rank, form.encode(), loss_address))


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function takes that one's place, and gets it as its first argument."""
    original = getattr(owner, name)

    def replace(wrapper: Callable[..., Any]) -> None:
        @functools.wraps(original)
        def wrapped(*arguments: Any, **options: Any) -> Any:
            return wrapper(original, *arguments, **options)

        setattr(owner, name, wrapped)

    return replace


def watch_scaling(scaler: Any, method: str) -> None:
    @around(scaler, method)
    def scale(original: Any, *arguments: Any, **options: Any) -> Any:
        scaled = original(*arguments, **options)
        scaling.last = scaled, [*arguments, *options.values()][-1]
        return scaled


def unscaled(loss: Any) -> Any:
    scaled, plain = vars(scaling).pop("last", (None, None))
    return plain if loss is scaled else loss
