"""What a backward pass tells: the loss, and the steps of a loop that has no optimizer."""

from __future__ import annotations

import atexit
import ctypes
import functools
import sys
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from . import library, sources, torch_calls
from .library import Role

torch: Any = sys.modules["torch"]
MOST_LOSSES = 8
MOST_SEARCHED = 1000  # items of a list or dictionary
OTHER_STEPPERS = ("samebits", "keras")  # a program that imports one ends its steps through it


def named_tensors(name: str, value: Any, depth: int = 2) -> Iterator[tuple[str, Any, Any]]:
    """Each with the module that it is in, if any."""
    kind = type(value)  # isinstance would wake a lazy proxy
    if issubclass(kind, torch.Tensor):
        yield name, value, None
    elif issubclass(kind, torch.nn.Module):
        for path, parameter in value.named_parameters():
            yield f"{name}.{path}", parameter, (name, value)
    elif kind is dict and any(type(item) is int for item in value.values()):
        return  # a checkpoint, whose keys only a resumed run would name its tensors by
    elif depth > 0 and kind in (list, tuple, dict) and len(value) <= MOST_SEARCHED:
        for key, item in list(value.items() if kind is dict else enumerate(value)):
            if isinstance(key, (int, str)):
                yield from named_tensors(f"{name}[{key!r}]", item, depth - 1)


def users_variables() -> Iterator[tuple[str, Any]]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if sources.is_users(frame.f_code.co_filename):
            yield from list(frame.f_locals.items())
        frame = frame.f_back


def leaves_under(outputs: Sequence[Any]) -> list[Any]:
    leaves = []
    nodes: list[Any] = [getattr(output, "grad_fn", None) for output in outputs]
    seen: set[Any] = {None}
    while nodes:
        node = nodes.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, torch._C._functions.AccumulateGrad):
            leaves.append(node.variable)
        nodes += [edge[0] for edge in node.next_functions]
    return leaves


class ManualSteps:
    """The leaves are the parameters, named as the program's variables are."""

    def __init__(self) -> None:
        self.has_optimizer = False
        self.parameters: dict[str, Any] = {}
        self.buffers: dict[str, Any] = {}
        self.source = library.Source()
        self.callback = ctypes.CFUNCTYPE(None)(self.end)

    def are_wanted(self) -> bool:
        return not self.has_optimizer and not any(name in sys.modules for name in OTHER_STEPPERS)

    def find(self, leaves: list[Any]) -> None:
        wanted = {id(leaf): leaf for leaf in leaves}
        found: dict[int, tuple[str, Any]] = {}
        places = [one for variable in users_variables() for one in named_tensors(*variable)]
        # A loop's variable comes and goes, so a place in a module or a list is preferred.
        for name, tensor, owner in sorted(places, key=lambda place: place[0].isidentifier()):
            if id(tensor) in wanted:
                found.setdefault(id(tensor), (name, owner))
        self.parameters = {name: wanted[key] for key, (name, _) in found.items()}
        named = set(map(id, self.parameters.values()))
        unnamed = [leaf for leaf in leaves if id(leaf) not in named]
        self.parameters.update({f"leaf[{place}]": leaf for place, leaf in enumerate(unnamed)})
        self.buffers = {}
        owners = dict(owner for _, owner in found.values() if owner)
        for prefix, module in owners.items():
            self.buffers.update(module.named_buffers(prefix))

    def read(self, after: bool) -> None:
        for role, held in ((Role.PARAMETER, self.parameters), (Role.BUFFER, self.buffers)):
            torch_calls.tensors(role, list(held), list(held.values()), after)

    def begin(self, outputs: Sequence[Any], inputs: Sequence[Any], gradients: Any) -> None:
        """A backward pass has just run. `gradients` are those of the inputs, if it returned any."""
        given = [tensor for tensor in inputs if isinstance(tensor, torch.Tensor)]
        self.find(given or leaves_under(outputs))
        self.read(after=False)
        returned = dict(zip(map(id, inputs), gradients or ()))
        named = {}
        for name, leaf in self.parameters.items():
            gradient = leaf.grad if leaf.is_leaf and not gradients else returned.get(id(leaf))
            if gradient is not None:
                named[name] = gradient
        torch_calls.tensors(Role.GRADIENT, list(named), list(named.values()), False)
        self.source = sources.users_line()
        library.call("await_updates")
        torch_calls.hook().samebits_record_await_step(self.callback)

    def end(self) -> None:
        torch_calls.hook().samebits_record_await_step(None)
        try:
            if self.parameters and self.are_wanted():
                self.read(after=True)
                library.end_step(self.source)
        except Exception as error:
            library.failed(self.end, error)
        self.parameters, self.buffers = {}, {}


class Passes:
    def __init__(self) -> None:
        self.losses = 0
        self.steps = ManualSteps()

    def forget_losses(self, _closing: bool) -> None:
        self.losses = 0

    def note(self, arguments: Sequence[Any], options: dict[str, Any], gradients: Any) -> None:
        """The arguments are those of the engine: outputs, their gradients, two flags and inputs."""
        outputs = arguments[0]
        create_graph = arguments[3] if len(arguments) > 3 else options.get("create_graph")
        if torch._C._current_autograd_node() is not None or torch.compiler.is_compiling():
            return
        if create_graph and gradients:  # a derivative within the loss
            return
        for output in outputs:
            is_scalar = isinstance(output, torch.Tensor) and output.dim() == 0
            if is_scalar and self.losses < MOST_LOSSES:
                name = f"loss[{self.losses}]" if self.losses else "loss"
                torch_calls.tensors(Role.LOSS, [name], [output], False)
                self.losses += 1
        if self.steps.are_wanted():
            inputs = arguments[4] if len(arguments) > 4 else options.get("inputs", ())
            self.steps.begin(outputs, inputs, gradients)


def attach() -> None:
    passes = Passes()
    library.contributors.append(passes.forget_losses)
    atexit.register(passes.steps.end)
    run_backward = torch.autograd._engine_run_backward

    @functools.wraps(run_backward)
    def run_and_note(*arguments: Any, **options: Any) -> Any:
        gradients = run_backward(*arguments, **options)
        try:
            # Neither tracing nor torch.func runs on values.
            if not torch._C._len_torch_dispatch_stack() and not is_transformed():
                passes.note(arguments, options, gradients)
        except Exception as error:
            library.failed(passes.note, error)
        return gradients

    def is_transformed() -> bool:
        return torch._C._functorch.peek_interpreter_stack() is not None

    def note_optimizer(original: Any, *arguments: Any, **options: Any) -> Any:
        passes.steps.has_optimizer = True
        return original(*arguments, **options)

    torch.autograd._engine_run_backward = run_and_note
    for method in ("add_param_group", "__setstate__"):  # one is built, or unpickled
        sources.wrap(torch.optim.Optimizer, method, note_optimizer)
