"""Lets the recording know of the program's calls, without changing what they do."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

from . import library

Observer = Callable[..., None]

# As in CPython's object.h: two bits of a type's flags, and which words of a type follow its header.
IMMUTABLE = 1 << 8
HEAP_TYPE = 1 << 9
FLAGS_WORD = 19
BASES_WORD = 40
VECTORCALL_WORD = 48


def address_in(kind: type, word: int) -> int:
    return id(kind) + object.__basicsize__ + word * ctypes.sizeof(ctypes.c_void_p)


def replace_in_c_class(kind: type, name: str, value: Any) -> None:
    """A subclass in its place would fail the program's checks of types."""
    flags = ctypes.c_ulong.from_address(address_in(kind, FLAGS_WORD))
    bases = ctypes.c_void_p.from_address(address_in(kind, BASES_WORD))
    if flags.value != kind.__flags__ or bases.value != id(kind.__bases__):
        library.gap_later("state", f"calls of {kind.__name__}.{name}")
        return
    lock = IMMUTABLE if sys.version_info >= (3, 10) else HEAP_TYPE
    flags.value ^= lock
    try:
        setattr(kind, name, value)
    finally:
        flags.value ^= lock
    if name == "__init__":  # which a class's own short cut for being called would pass by
        ctypes.c_void_p.from_address(address_in(kind, VECTORCALL_WORD)).value = None


def replace(owner: Any, name: str, value: Any) -> None:
    try:
        setattr(owner, name, value)
    except TypeError:
        replace_in_c_class(owner, name, value)


def never() -> bool:
    return False


def tell(observer: Observer, arguments: Any, options: Any) -> None:
    try:
        observer(*arguments, **options)
    except Exception as error:
        library.failed(observer, error)


def after_each_call(
    owner: Any, name: str, observer: Observer, *, beforehand: Observer | None = None
) -> None:
    """The observer gets the call's arguments once it has returned. What it raises is a gap."""
    original = getattr(owner, name)
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    is_compiling = getattr(compiler, "is_dynamo_compiling", never)

    @functools.wraps(original)
    def observed(*arguments: Any, **options: Any) -> Any:
        if is_compiling():
            return original(*arguments, **options)
        if beforehand is not None:
            tell(beforehand, arguments, options)
        result = original(*arguments, **options)
        tell(observer, arguments, options)
        return result

    replace(owner, name, observed)
