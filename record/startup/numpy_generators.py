"""The generator behind the functions of `numpy.random`, and the user's own."""

from __future__ import annotations

import collections
import sys
from typing import Any

from . import generators
from .patching import after_each_call, replace

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")

# What the latest seed sequences without a seed took from the system.
fresh_entropies: collections.deque[int] = collections.deque(maxlen=256)
state_properties: dict[type, Any] = {}  # as they were, by class


def bytes_of(state: Any) -> bytes:
    if isinstance(state, dict):
        return b",".join([bytes_of(part) for part in state.values()])
    return state.tobytes() if hasattr(state, "flags") and state.ndim else str(state).encode()


def read_bits(bits: Any) -> bytes:
    known = state_properties.get(type(bits))
    return bytes_of(known.__get__(bits) if known else bits.state)


def has_seed(bits: Any) -> bool:
    entropy = getattr(bits._seed_seq, "entropy", None)
    return not isinstance(entropy, int) or entropy not in fresh_entropies


def sequence_made(sequence: Any, entropy: Any = None, **_options: Any) -> None:
    if entropy is None:
        fresh_entropies.append(sequence.entropy)


def generator_made(generator: Any, *_arguments: Any, **_options: Any) -> None:
    """All of its state is in its bit generator."""
    bits = generator.bit_generator
    if id(bits) not in generators.followed and generators.user_is_calling():
        generators.follow_own(bits, read_bits, "numpy")
        generators.seeded(bits, repeatably=has_seed(bits))


def watch_state_property(kind: type) -> None:
    original = state_properties[kind] = vars(kind)["state"]

    def get(bits: Any) -> Any:
        generators.saved(bits)
        return original.__get__(bits)

    def put(bits: Any, state: Any) -> None:
        original.__set__(bits, state)
        generators.restored(bits)

    replace(kind, "state", property(get, put, doc=original.__doc__))


def watch_random_states(random: Any) -> None:
    get_state = random.RandomState.get_state
    default = random.mtrand._rand

    def read(generator: Any) -> bytes:
        return bytes_of(get_state(generator, legacy=False))

    def made(generator: Any, *_arguments: Any, **_options: Any) -> None:
        if generators.user_is_calling():
            generators.follow_own(generator, read, "numpy")
            generators.seeded(generator, repeatably=has_seed(generator._bit_generator))

    def seeded(generator: Any, seed: Any = None) -> None:
        generators.seeded(generator, repeatably=seed is not None)

    after_each_call(random.RandomState, "__init__", made)
    after_each_call(random.RandomState, "seed", seeded, beforehand=generators.about_to_seed)
    after_each_call(random.RandomState, "get_state", generators.saved)
    after_each_call(random.RandomState, "set_state", generators.restored)
    for module in (random, random.mtrand):
        after_each_call(
            module,
            "seed",
            lambda seed=None: seeded(default, seed),
            beforehand=lambda seed=None: generators.about_to_seed(default),
        )
        module.get_state, module.set_state = default.get_state, default.set_state
    generators.follow(default, read, "numpy")
    generators.note_draws_through(random, default)


def attach() -> None:
    random = sys.modules["numpy.random"]
    for name in BIT_GENERATORS:
        if hasattr(random, name):
            watch_state_property(getattr(random, name))
    after_each_call(random.SeedSequence, "__init__", sequence_made)
    after_each_call(random.Generator, "__init__", generator_made)
    watch_random_states(random)
