"""Finds the program's models, names their tensors, and records them."""

from __future__ import annotations

import collections
import sys
import weakref
from collections.abc import Iterator
from typing import Any

from . import library
from .library import Role, Source
from .naming import unused
from .origins import Origin, Origins
from .patching import after_each_call
from .torch_calls import tensors

torch: Any = sys.modules["torch"]
# They hold a model without being part of it.
WRAPPERS = {"DistributedDataParallel", "DataParallel", "OptimizedModule", "CheckpointWrapper"}

origins = Origins()
trained: weakref.WeakSet[Origin] = weakref.WeakSet()  # the models that an optimizer has stepped
fresh: collections.deque[Origin] = collections.deque(maxlen=4096)  # modules made in this step
is_stale = False
# The ids of the buffers that another rank's have replaced in this step: what it found is not used.
replaced: set[int] = set()


def is_wrapper(module: Any) -> bool:
    return any(kind.__name__ in WRAPPERS for kind in type(module).__mro__)


def children_of(module: Any) -> list[tuple[str, Any]]:
    return [pair for pair in vars(module).get("_modules", {}).items() if pair[1] is not None]


def tensors_in(module: Any, table: str) -> Any:
    return vars(module).get(table, {})


def walk(module: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Like named_modules(), with a dot after each path."""
    if id(module) not in seen:
        seen.add(id(module))
        yield path, module
        for name, child in children_of(module):
            yield from walk(child, path if is_wrapper(module) else f"{path}{name}.", seen)


def outermost_modules() -> list[Any]:
    """One that has been trained stays among them if something is wrapped around it later."""
    modules = [module for module in origins.alive() if not is_wrapper(module)]
    inner: set[int] = set()
    for module in modules:
        for _, child in children_of(module):
            within = children_of(child) if is_wrapper(child) else [("", child)]
            inner.update(id(held) for _, held in within)
    return [m for m in modules if id(m) not in inner or origins.of(m) in trained]


def count_held(model: Any, parameters: set[int]) -> int:
    tables = [tensors_in(module, "_parameters") for _, module in walk(model, "", set())]
    return len(parameters & {id(tensor) for table in tables for tensor in table.values()})


class Models:
    """Every live model's tensors. The main one's have the names of named_parameters()."""

    def __init__(self, main: set[int], stepped: set[int]) -> None:
        """The ids of the main optimizer's parameters, and of every optimizer's."""
        self.names: dict[int, str] = {}  # of the parameters, by id
        self.parameters: list[Any] = []
        self.parameter_tables: list[Any] = []
        self.buffer_tables: list[tuple[str, Any]] = []
        self.buffer_ids: set[int] = set()
        self.models: list[Origin] = []
        self.by_source: dict[tuple[Role, Source], list[str]] = collections.defaultdict(list)

        def rank(model: Any) -> tuple[Any, ...]:
            origin = origins.of(model)
            held = count_held(model, main), count_held(model, stepped)
            was_trained = held[1] > 0 and origin in trained
            return -held[0], -held[1], not was_trained, origin.precedence()

        seen: set[int] = set()
        labels: set[str] = set()
        for model in sorted(outermost_modules(), key=rank):
            origin = origins.of(model)
            is_main = not self.models and count_held(model, main) > 0
            label = "" if is_main else unused(origin.variable, labels)
            if self.add(model, label and label + "/", seen, count_held(model, stepped) > 0):
                labels.add(label)
                self.models.append(origin)
                if count_held(model, stepped) > 0:
                    trained.add(origin)
        self.parameter_names = list(self.names.values())
        self.layout = self.current_layout()
        self.sources = [
            (*key, library.joined(names)) for key, names in self.by_source.items() if names
        ]

    def add(self, model: Any, prefix: str, seen: set[int], is_trained: bool) -> bool:
        """Whether it has tensors that no earlier model has."""
        origin = origins.of(model)
        built_at = origin.assigned_at if origin.assigned_at.file else origin.built_at
        has_tensors = False
        for path, module in walk(model, prefix, seen):
            # Building a teacher draws numbers, whatever is then loaded into it.
            source = (origins.of(module).loaded_at if is_trained else None) or built_at
            parameters, buffers = tensors_in(module, "_parameters"), tensors_in(module, "_buffers")
            for name, tensor in parameters.items():
                if tensor is not None and id(tensor) not in self.names and not tensor.is_meta:
                    self.names[id(tensor)] = path + name
                    self.parameters.append(tensor)
                    self.by_source[Role.PARAMETER, source].append(path + name)
                    has_tensors = True
            self.parameter_tables.append(parameters)
            held = {name: id(tensor) for name, tensor in buffers.items() if tensor is not None}
            if held and prefix and self.buffer_ids.issuperset(held.values()):
                continue  # a scripted module shares them with its original
            self.buffer_ids.update(held.values())
            self.buffer_tables.append((path, buffers))
            self.by_source[Role.BUFFER, source] += [path + name for name in held]
            has_tensors = has_tensors or bool(held)
        return has_tensors

    def current_layout(self) -> list[int]:
        return [id(tensor) for table in self.parameter_tables for tensor in table.values()]

    def has_dead(self) -> bool:
        return any(model.subject() is None for model in self.models)

    def record(self, *, after: bool) -> None:
        tensors(Role.PARAMETER, self.parameter_names, self.parameters, after)
        # A module may put another tensor in a buffer's place at any time.
        buffers = {
            path + name: tensor
            for path, table in self.buffer_tables
            for name, tensor in table.items()
            if tensor is not None and (after or id(tensor) not in replaced)
        }
        if buffers:
            tensors(Role.BUFFER, list(buffers), list(buffers.values()), after)
        if after:
            replaced.clear()
            for role, source, names in self.sources:
                library.sources(role, names, source)


# It outlives its models until another module is made, so that the closing step can have them.
latest: Models | None = None


def has_changed() -> bool:
    new = [origin.subject() for origin in fresh]
    fresh.clear()
    return (
        is_stale
        or latest is None
        or latest.has_dead()
        or latest.layout != latest.current_layout()
        or any(
            len(tensors_in(module, "_parameters")) + len(tensors_in(module, "_buffers"))
            for module in new
            if module is not None
        )
    )


def find(main: set[int], stepped: set[int]) -> Models:
    global latest, is_stale
    latest, is_stale = Models(main, stepped), False
    return latest


def forget() -> None:
    global latest
    latest = None


def made(module: Any, *_arguments: Any, **_options: Any) -> None:
    fresh.append(origins.of(module))
    if latest is not None and latest.has_dead():
        forget()


def loaded(model: Any, *_arguments: Any, **_options: Any) -> None:
    global is_stale
    is_stale = True
    for _, module in walk(model, "", set()):
        origins.note_load(module)


def attach() -> None:
    after_each_call(torch.nn.Module, "__init__", made)
    after_each_call(torch.nn.Module, "__setstate__", made)  # a copy, or one from a file
    after_each_call(torch.nn.Module, "load_state_dict", loaded)
