"""The generator behind the functions of `random`, and the user's own of its class."""

from __future__ import annotations

import os
import struct
import sys
from typing import Any

from . import generators
from .patching import after_each_call

STATE = struct.Struct("625I?d")  # the twister's, and the normal number that waits its turn


def attach() -> None:
    random = sys.modules["random"]
    get_state = random.Random.getstate

    def read(generator: Any) -> bytes:
        _, words, waiting = get_state(generator)
        return STATE.pack(*words, waiting is not None, waiting or 0)

    def made(generator: Any, x: Any = None) -> None:
        if type(generator) is random.Random and generators.user_is_calling():
            generators.follow_own(generator, read, "python")
            seeded(generator, x)

    def seeded(generator: Any, a: Any = None, version: int = 2) -> None:
        generators.seeded(generator, repeatably=a is not None)

    after_each_call(random.Random, "__init__", made)
    after_each_call(random.Random, "seed", seeded, beforehand=generators.about_to_seed)
    after_each_call(random.Random, "getstate", generators.saved)
    after_each_call(random.Random, "setstate", generators.restored)
    for name in ("seed", "getstate", "setstate"):
        setattr(random, name, getattr(random._inst, name))
    generators.follow(random._inst, read, "python")
    generators.note_draws_through(random, random._inst)
    # `random` has just seeded it afresh.
    os.register_at_fork(after_in_child=lambda: generators.seeded(random._inst, repeatably=False))
