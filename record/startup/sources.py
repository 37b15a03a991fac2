"""Where in the user's program something happens."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Container
from types import CodeType, FrameType
from typing import Any

from .library import Source

SHIPPED = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
STANDARD = os.path.dirname(os.__file__) + os.sep


@functools.lru_cache(maxsize=4096)
def is_users(file: str) -> bool:
    if file.startswith("<"):
        return file in ("<string>", "<stdin>")
    installed = "/site-packages/" in file or "/dist-packages/" in file
    return not installed and not file.startswith((SHIPPED, STANDARD))


def users_line(skipped: Container[CodeType] = ()) -> Source:
    """The innermost outside installed packages and the standard library."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and (not is_users(frame.f_code.co_filename) or frame.f_code in skipped):
        frame = frame.f_back
    return Source() if frame is None else Source(frame.f_code.co_filename, frame.f_lineno)


def wrap(owner: Any, name: str, wrapper: Any) -> None:
    """From now on `wrapper` is called in its place, with the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, wrapped)
