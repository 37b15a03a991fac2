"""The shared library's C interface, as api/include/samebits/c_api.h declares it."""

from __future__ import annotations

import ctypes
import functools
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from samebits._executable import Error, executable, remedy

NONE, BOOL, INTEGER, REAL, TEXT, LIST, ARRAY, OTHER = range(8)
JUDGED, ERROR, KERNEL_FAILED = range(3)


class Value(ctypes.Structure):
    pass


Value._fields_ = (
    ("kind", c_int),
    ("name", c_char_p),
    ("integer", c_int64),
    ("real", c_double),
    ("text", c_char_p),
    ("count", c_size_t),
    ("items", POINTER(Value)),
    ("data", c_void_p),
    ("shape", POINTER(c_int64)),
    ("strides", POINTER(c_int64)),
    ("changed", c_bool),
    ("written", c_bool),
    ("block", c_void_p),
    ("block_bytes", c_size_t),
    ("memory", c_void_p),
)


class Launch(ctypes.Structure):
    _fields_ = (("arguments", Value), ("is_probe", c_bool), ("context", c_void_p))


KERNEL = ctypes.CFUNCTYPE(None, POINTER(Launch))
READ_TORCH = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_void_p, c_size_t)


class Request(ctypes.Structure):
    _fields_ = (
        ("operation", c_char_p),
        ("arguments", Value),
        ("kernel", KERNEL),
        ("result", Value),
        ("context", c_void_p),
        ("same_shape", c_bool),
        ("give_output", c_bool),
        ("strict", c_bool),
        ("accept", Value),
        ("torch_device", c_char_p),
        ("read_torch", READ_TORCH),
    )


class Report(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("conforms", c_bool),
        ("verdict", c_char_p),
        ("cause", c_char_p),
        ("evidence", c_char_p),
        ("requested_by", c_char_p),
        ("explanation", c_char_p),
        ("measured", Value),
        ("counterexample", Value),
    )


FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "samebits_judge": (POINTER(Report), POINTER(Request)),
    "samebits_free_report": (None, POINTER(Report)),
    "samebits_return": (None, POINTER(Launch), POINTER(Value)),
    "samebits_refuse": (None, POINTER(Launch), c_char_p),
    "samebits_write_back": (None, POINTER(Launch), c_size_t, POINTER(Value)),
    "samebits_retain": (c_void_p, c_void_p),
    "samebits_release": (None, c_void_p),
    "samebits_to_dlpack": (c_void_p, c_void_p, c_bool),
    "samebits_delete_dlpack": (None, c_void_p, c_bool),
    "samebits_from_dlpack": (None, c_void_p, c_bool, POINTER(Value)),
}


def prefix() -> Path:
    return Path(executable()).resolve().parents[1]


@functools.cache
def library() -> ctypes.CDLL:
    path = prefix() / "lib" / "libsamebits.so"
    try:
        loaded = ctypes.CDLL(str(path))
    except OSError as cause:
        raise Error(f"cannot load {cause}; {remedy()}") from cause
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def encoded(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def array_value(format_name: str, address: int, shape: Any, strides: Any) -> Value:
    extents = c_int64 * len(shape)
    return Value(
        kind=ARRAY,
        text=encoded(format_name),
        data=address,
        count=len(shape),
        shape=extents(*shape),
        strides=extents(*strides),
    )


def list_value(items: list[Value]) -> Value:
    return Value(kind=LIST, count=len(items), items=(Value * len(items))(*items))


class Block:
    """An array that the library made. Its memory lasts as long as this does, or a buffer of it."""

    def __init__(self, array: Value) -> None:
        self.format: str = array.text.decode()
        self.shape = tuple(array.shape[: array.count])
        self.strides = tuple(array.strides[: array.count])
        self.start: int = array.data - array.block  # in bytes, of the first element
        self._address, self._size = array.block, array.block_bytes
        self.memory = library().samebits_retain(array.memory)
        if not self.memory:
            raise MemoryError
        weakref.finalize(self, library().samebits_release, self.memory).atexit = False

    def buffer(self) -> Any:
        buffer: Any = (ctypes.c_char * self._size).from_address(self._address)
        buffer.owner = self
        return buffer
