"""Loads the hook into this process, which has imported torch. It needs nothing else installed."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

PREFIX = Path(__file__).parents[5]  # this is PREFIX/share/samebits/kernels/torch/startup/hook.py
COMPLAINT = "samebits: "


def compiled(command: str, what: str) -> str:
    """That command's library for the torch that was imported. Progress goes to standard error."""
    package = os.path.dirname(sys.modules["torch"].__file__ or "")
    with subprocess.Popen(
        [PREFIX / "bin/samebits", command, "--prepare", package],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdout
        assert process.stderr
        for line in process.stderr:
            if line.startswith(COMPLAINT.encode()):
                complaint = os.fsdecode(line + process.stderr.read())
                raise RuntimeError(complaint.removeprefix(COMPLAINT).strip())
            with contextlib.suppress(OSError):
                os.write(2, line)
        path = process.stdout.read().removesuffix(b"\n")
    if not path:
        raise RuntimeError(f"compiling {what} ended with status {process.returncode}")
    return os.fsdecode(path)


def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(PREFIX / "lib/libsamebits.so"))


def load(command: str, what: str) -> ctypes.CDLL:
    path = compiled(command, what)
    try:
        library()
        return ctypes.CDLL(path)
    except OSError as error:
        remedy = f"delete {os.path.dirname(path)} to have it compiled again"
        if "GLIBCXX_" in str(error) or "CXXABI_" in str(error):
            remedy = (
                "this environment's libstdc++ is older than the compiler's, so update it, or run "
                "with LD_PRELOAD=$(c++ -print-file-name=libstdc++.so.6)"
            )
        raise RuntimeError(f"{what} does not load: {error}; {remedy}") from None


@functools.cache
def entries() -> ctypes.CDLL:
    hook = load("audit", "the hook")
    hook.samebits_watch.argtypes = [ctypes.c_char_p]
    hook.samebits_watch.restype = ctypes.c_char_p
    hook.samebits_note_flushing.argtypes = [ctypes.c_bool]
    atexit.register(hook.samebits_unwatch)
    return hook


@contextlib.contextmanager
def replaced(owner: Any, name: str, function: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(function))
    try:
        yield
    finally:
        setattr(owner, name, original)


def sibling(name: str) -> Any:
    """A module of this folder, which is not on sys.path."""
    file = Path(__file__).with_name(name + ".py")
    spec: Any = importlib.util.spec_from_file_location("samebits_" + name, file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def dispatch_custom_operators(torch: Any, undo: contextlib.ExitStack) -> None:
    """In torch 2.14, a `custom_op` has a short cut past the dispatcher, and so past the hook."""
    overload = torch._ops.OpOverload
    if not hasattr(overload, "_can_enable_pyobj_dispatch"):
        return
    for definition in list(torch._library.custom_ops.OPDEFS.values()):
        operator = definition._opoverload
        if operator._is_pyobj_dispatcher_enabled():
            operator._enable_pyobj_dispatch(False)
            undo.callback(operator._enable_pyobj_dispatch, True)
    undo.enter_context(replaced(overload, "_can_enable_pyobj_dispatch", lambda _: False))


def watch(folder: str) -> contextlib.ExitStack:
    """Audits every thread until what is returned is closed."""
    hook = entries()
    complaint = hook.samebits_watch(os.fsencode(folder))
    if complaint:
        raise RuntimeError("the hook cannot start: " + os.fsdecode(complaint))
    undo = contextlib.ExitStack()
    undo.callback(hook.samebits_unwatch)
    assist(hook, undo)
    return undo


def assist(hook: ctypes.CDLL, undo: contextlib.ExitStack) -> None:
    """Tells the hook what only Python sees."""
    torch = sys.modules["torch"]
    set_flush_denormal = torch.set_flush_denormal

    def set_and_note(mode: bool) -> Any:
        supported = set_flush_denormal(mode)
        hook.samebits_note_flushing(supported and mode)
        return supported

    undo.enter_context(replaced(torch, "set_flush_denormal", set_and_note))
    for replacement in sibling("steps").replacements(hook):
        undo.enter_context(replaced(*replacement))
    dispatch_custom_operators(torch, undo)


def watch_until_exit(folder: str) -> None:
    undo = watch(folder)
    atexit.register(undo.close)
    leave = os._exit

    # The processes of multiprocessing end this way, which skips atexit.
    def unwatch_and_leave(status: int) -> NoReturn:
        entries().samebits_unwatch()
        leave(status)

    undo.enter_context(replaced(os, "_exit", unwatch_and_leave))
