"""Finds and starts the C++ executable, which makes every decision."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parents[1]


class Error(RuntimeError):
    """Bad usage, bad input or a job that could not be finished."""


def installation() -> Path | None:
    """The prefix that came with this package; None in a checkout."""
    if (PACKAGE / "_prefix").is_dir():  # a wheel
        return PACKAGE / "_prefix"
    if (PACKAGE.parents[1] / "libsamebits.so").exists():  # PREFIX/lib/python/samebits
        return PACKAGE.parents[2]
    return None


def executable() -> str:
    prefix = installation() or CHECKOUT / "build"
    return os.environ.get("SAMEBITS_EXECUTABLE") or str(prefix / "bin" / "samebits")


def environment() -> dict[str, str]:
    # Printed rerun commands start with one word, which `python -m samebits` is not.
    program = "samebits" if installation() else str(CHECKOUT / "scripts" / "samebits")
    pythons = {"SAMEBITS_PYTHON": sys.executable, "SAMEBITS_RAY_PYTHON": sys.executable}
    return {**pythons, **os.environ, "SAMEBITS_PROGRAM": program}


def remedy() -> str:
    if installation():
        return "install a samebits that was built on a system no newer than this one"
    return "scripts/samebits builds it"


def not_started(cause: OSError) -> Error:
    return Error(f"cannot start {executable()}: {cause.strerror}; {remedy()}")


def become(arguments: Sequence[str]) -> NoReturn:
    # Python ignores SIGPIPE, and the executable would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execve(executable(), [executable(), *arguments], environment())
    except OSError as cause:
        raise not_started(cause) from cause


def call(command: str, arguments: Sequence[str], *, passes_on: bool = False) -> dict[str, Any]:
    """The command's JSON object. Exit 1, a failed gate, is a result like any other.

    So is every status of a command that `passes_on` that of the user's program.
    """
    try:
        done = subprocess.run(
            [executable(), command, "--json", *arguments],
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as cause:
        raise not_started(cause) from cause
    message = done.stderr.decode(errors="replace").strip()
    if done.returncode == 2 and not (passes_on and done.stdout):
        raise Error(message)
    try:
        result = json.loads(done.stdout)
    except ValueError:
        result = None
    if not (passes_on or done.returncode in (0, 1)) or not isinstance(result, dict):
        raise Error(
            f"samebits ended with status {done.returncode} and no result\n{message}".strip()
        )
    return result
