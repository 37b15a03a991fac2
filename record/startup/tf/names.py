"""Names that are the same in every run, though Keras numbers its layers by a global counter."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

from .. import library

NUMBER = re.compile(r"_\d+$")

prefixes: dict[tuple[Any, int], str] = {}  # by a model's structure, and its place among equals
optimizers: list[set[Any]] = []  # the names and shapes of what each has updated


class Contents(NamedTuple):
    variables: dict[str, Any]
    seeds: dict[str, Any]  # the variables that hold the seed generators' states


def numbered(name: str, taken: Container[str]) -> str:
    candidate, count = name, 0
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def own_name(subject: Any) -> str:
    """Without the number, if Keras made it up from the class's name."""
    name: str = subject.name
    stem = NUMBER.sub("", name)
    is_made_up = stem.replace("_", "").lower() == type(subject).__name__.replace("_", "").lower()
    return stem if is_made_up else name


def layers_within(layer: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    seen.add(id(layer))
    yield path, layer
    taken: set[str] = set()
    for child in layer._layers:
        if id(child) not in seen:
            taken.add(name := numbered(own_name(child), taken))
            yield from layers_within(child, f"{path}{name}/", seen)


def contents_of(model: Any) -> Contents:
    found = Contents({}, {})
    for path, layer in layers_within(model, "", set()):
        for variable in (*layer._trainable_variables, *layer._non_trainable_variables):
            found.variables[numbered(path + own_name(variable), found.variables)] = variable
        for generator in layer._seed_generators:
            found.seeds[numbered(path + "seed", found.seeds)] = generator.state
    return found


def contents_of_all(models: Iterable[Any]) -> Contents:
    """A model that is built or loaded again gets the names of its forerunner."""
    whole = Contents({}, {})
    seen: set[int] = set()
    structures: list[Any] = []
    for model in models:
        parts = [
            {n: v for n, v in some.items() if id(v) not in seen} for some in contents_of(model)
        ]
        structure = tuple((name, tuple(v.shape)) for some in parts for name, v in some.items())
        if not structure:
            continue
        key = structure, structures.count(structure)
        structures.append(structure)
        if key not in prefixes:
            is_main = hasattr(model, "fit") and "" not in prefixes.values()
            prefixes[key] = "" if is_main else numbered(own_name(model), prefixes.values())
        prefix = prefixes[key] and prefixes[key] + "/"
        for some, named in zip(parts, whole):
            for name, variable in some.items():
                if id(variable) not in seen:
                    seen.add(id(variable))
                    named[numbered(prefix + name, named)] = variable
    return whole


def loose_name(variable: Any) -> str:
    """Of one that no layer was seen to own."""
    *scopes, last = (getattr(variable, "path", None) or variable.name).split(":")[0].split("/")
    last = re.sub(r"^([Vv]ariable)_\d+$", r"\1", last)
    return "/".join([*(NUMBER.sub("", scope) for scope in scopes), last])


def optimizer_suffix(variables: dict[str, Any]) -> str:
    """Empty for the first. One that takes over another's variables takes its place too."""
    own = {(name, tuple(variable.shape)) for name, variable in variables.items()}
    place = next((i for i, known in enumerate(optimizers) if known & own), len(optimizers))
    if place == len(optimizers):
        optimizers.append(own)
    return f" {place + 1}" if place else ""


def forget(closing: bool) -> None:
    if closing:
        prefixes.clear()
        optimizers.clear()


library.contributors.append(forget)
