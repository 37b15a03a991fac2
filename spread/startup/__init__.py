"""Nudges this process. Every Python of the command runs this, so most of it loads late."""

from __future__ import annotations

import importlib
from collections.abc import Callable

# Once a module has been imported, this function of this module of the package is called.
ATTACHMENTS = {
    "torch": ("torch_nudges", "attach"),
    "tensorflow": ("tensorflow_nudges", "attach"),
    "keras": ("tensorflow_nudges", "attach_to_keras"),
}

folder = ""  # the one that `samebits spread` made for this run


def start(session: str, after_import: Callable[[str, Callable[[], object]], None]) -> None:
    global folder
    folder = session

    def attachment(module: str, function: str) -> Callable[[], object]:
        return lambda: getattr(importlib.import_module("." + module, __name__), function)()

    for awaited, (module, function) in ATTACHMENTS.items():
        after_import(awaited, attachment(module, function))
