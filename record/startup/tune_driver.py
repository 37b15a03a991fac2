"""Ray Tune's driver: each configuration that it proposes, and the generators that it drew from."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import generators, library, parts
from .library import Seeding
from .patching import after_each_call
from .sources import users_line, wrap

DEEPEST = 8
MOST_ENTRIES = 1000
LONGEST_VALUE = 60

proposed: dict[str, tuple[int, list[str]]] = {}  # each trial's number and searched keys, by its id
states: dict[int, bytes] = {}  # of the generators, when the sampling began
drawn: dict[str, str] = {}  # the Part's entries for those that it has drawn from


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def text_of(value: Any) -> str:
    """The same in every run: no address, and no order that a hash decides."""
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(text_of, value))) + "}"
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    return value if isinstance(value, str) else re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Their paths are as in Tune's `evaluated_params`."""
    size = len(value) if isinstance(value, (dict, list, tuple)) else 0
    if 0 < size <= MOST_ENTRIES and depth < DEEPEST:
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}/{key}" if path else str(key), depth + 1)
    elif path:
        yield path, value


def configuration_of(trial: Any) -> dict[str, str]:
    """Fixed values may be secrets or data, so only their hashes are kept."""
    searched = tuple(key + "/" for key in proposed[trial.trial_id][1])
    entries = {}
    for path, value in leaves(trial.config):
        if (path + "/").startswith(searched):
            text = text_of(value)
            if len(text) > LONGEST_VALUE:
                text = f"{text[: LONGEST_VALUE - 19]}...{digest(ascii(text).encode())}"
            entries["searched/" + path] = text
        elif isinstance(value, (bool, int, float, str)) and len(entries) < MOST_ENTRIES:
            entries["fixed/" + path] = digest(ascii(value).encode())
    return entries


def begin_sampling() -> None:
    states.clear()
    for key, generator in list(generators.followed.items()):
        states[key] = generator.read(generator.subject)


def end_sampling() -> None:
    for key, state in states.items():
        generator = generators.followed.get(key)
        if generator and generator.read(generator.subject) != state:
            is_seeded = generator.start.seeding != Seeding.NONE
            name = generator.name or generator.wanted_name
            drawn.setdefault("drawn/" + name, digest(state) if is_seeded else "")
    states.clear()


def sampling(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    begin_sampling()
    try:
        return original(*arguments, **options)
    finally:
        end_sampling()


def add_trial(original: Callable[..., None], controller: Any, trial: Any) -> None:
    end_sampling()  # what the scheduler draws now shapes no configuration
    searched = [str(key) for key in trial.evaluated_params or ()]
    # Until now the value of a `sample_from` is a placeholder: ("__fn_ph", a hash).
    marks = [
        path for path, value in leaves(trial.config) if type(value) is str and value == "__fn_ph"
    ]
    searched += [path.removesuffix("/0") for path in marks]
    number = len(proposed)
    proposed[trial.trial_id] = number, searched
    original(controller, trial)
    try:
        entries = {**configuration_of(trial), **drawn, "trial id": trial.trial_id}
        label = parts.Label(parts.Kind.DRIVER, parts.current(), number, entries, users_line())
        library.call("whole_part", *label.arguments())
    except Exception as error:
        library.failed(add_trial, error)
    drawn.clear()


def describe(info: Any, trial: Any) -> None:
    """It goes to the trial's actor, so it is of plain types."""
    if trial.trial_id in proposed:
        entries = {**configuration_of(trial), "trial id": trial.trial_id}
        info._samebits_origin = parts.current(), proposed[trial.trial_id][0], entries


def attach() -> None:
    controller = sys.modules["ray.tune.execution.tune_controller"].TuneController
    trials = sys.modules["ray.tune.experiment.trial"]
    wrap(controller, "_update_trial_queue", sampling)
    wrap(controller, "add_trial", add_trial)
    wrap(trials.Trial, "resolve_config_placeholders", sampling)
    after_each_call(trials._TrialInfo, "__init__", describe)
