"""Ends a step with each step of an optimizer, and records the state on either side of it."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import library, origins, torch_models
from .library import Role, Source
from .naming import unused
from .patching import after_each_call
from .sources import users_line, wrap
from .torch_calls import tensors
from .torch_optimizers import Optimizer, parameters_of

torch: Any = sys.modules["torch"]
OPTIMIZER_FILE = sys.modules["torch.optim.optimizer"].__file__
SCALER_NAMES = ["loss scale", "loss scale/growth_tracker"]

made = origins.Origins()
scalers = origins.Origins()
loaded_rates: weakref.WeakKeyDictionary[origins.Origin, list[Any]] = weakref.WeakKeyDictionary()


class Training:
    def __init__(self) -> None:
        self.optimizers: dict[origins.Origin, Optimizer] = {}  # that have stepped
        self.main: Optimizer | None = None  # whose state has no prefix
        self.depth = 0  # of steps within steps, as in a wrapped optimizer
        self.stepping: dict[Optimizer, tuple[Any, list[Any]]] = {}  # with their parameters
        self.source = Source()
        self.scaler: tuple[list[Any], Source] | None = None

    def choose_main(self, own: Optimizer) -> bool:
        """The first to step, until one steps that was built after its last step. Is it another?"""
        main = self.main
        if main is own:
            return False
        if main is not None and main.origin.subject() is not None:
            if main.last_step > own.origin.steps_before and not own.has_yielded:
                return False
            main.has_yielded = not own.has_yielded
        own.has_yielded = False
        self.main = own
        return True

    def name_everything(self) -> None:
        self.optimizers = {
            origin: own for origin, own in self.optimizers.items() if origin.subject() is not None
        }
        alive = {made.of(optimizer): optimizer for optimizer in made.alive()}
        held = {origin: set(map(id, parameters_of(alive[origin]))) for origin in alive}
        assert self.main
        stepped = set().union(*[held[origin] for origin in self.optimizers])
        models = torch_models.find(held[self.main.origin], stepped)
        labels: set[str] = set()
        for origin in sorted(alive, key=origins.Origin.precedence):
            label = "" if origin is self.main.origin else unused(origin.variable, labels)
            labels.add(label)
            if own := self.optimizers.get(origin):
                own.prefix = label and label + "/"
                shares = any(held[origin] & ids for o, ids in held.items() if o is not origin)
                own.name_parameters(alive[origin], models.names, shares)

    def begin(self, optimizer: Any, has_closure: bool) -> None:
        origin = made.of(optimizer)
        if origin not in self.optimizers:
            self.optimizers[origin] = Optimizer(optimizer, origin)
        own = self.optimizers[origin]
        if own in self.stepping:  # a subclass calls its base's step
            return
        is_outermost = not self.stepping
        parameters = parameters_of(optimizer)
        changes = self.choose_main(own), torch_models.has_changed()
        if any(changes) or own.ids != list(map(id, parameters)):
            self.name_everything()
        own.last_step = origins.steps_ended + 1
        own.rates_as_loaded = loaded_rates.get(origin, [])
        self.stepping[own] = optimizer, parameters
        if is_outermost and torch_models.latest is not None:
            self.source = users_line()
            torch_models.latest.record(after=False)
            own.record_bare(parameters, after=False)
        if not has_closure:
            own.record_gradients(parameters)
        own.record_state(optimizer, after=False)
        own.record_schedule(optimizer, self.source)
        own.record_options(optimizer)

    def end(self) -> None:
        stepping, self.stepping = self.stepping, {}
        if torch_models.latest is not None:
            torch_models.latest.record(after=True)
        for place, (own, (optimizer, parameters)) in enumerate(stepping.items()):
            if place == 0:
                own.record_bare(parameters, after=True)
            own.record_state(optimizer, after=True)
            own.note_adapted_options()

    def record_scaler(self, *, after: bool) -> None:
        if self.scaler is not None:
            values, source = self.scaler
            tensors(Role.LOSS_SCALE, SCALER_NAMES, values, after)
            library.sources(Role.LOSS_SCALE, library.joined(SCALER_NAMES), source)

    def close(self) -> None:
        if torch_models.latest is not None:
            torch_models.latest.record(after=True)
        self.record_scaler(after=True)
        for own in self.optimizers.values():
            own.record_rates(closing=True)


training = Training()


def guarded(work: Callable[..., None]) -> Callable[..., None]:
    """torch.compile runs it as it is, and what it raises is a gap."""

    def run(*arguments: Any) -> None:
        try:
            work(*arguments)
        except Exception as error:
            library.failed(work, error)

    return torch._compile._disable_dynamo(run)  # type: ignore[no-any-return]


def count_open_steps() -> int:
    count = 0
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        count += frame.f_code.co_filename == OPTIMIZER_FILE and frame.f_code.co_name == "wrapper"
        frame = frame.f_back
    return count


def closure_in(arguments: tuple[Any, ...], options: dict[str, Any]) -> bool:
    return any(map(callable, (*arguments[1:], options.get("closure"))))


def before_step(optimizer: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    if training.depth > 0 and count_open_steps() <= 1:  # the last one raised something
        training.depth, training.stepping = 0, {}
    training.depth += 1
    training.begin(optimizer, closure_in(arguments, options))


def after_step(optimizer: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    training.depth = max(training.depth - 1, 0)
    try:
        if closure_in(arguments, options):
            training.optimizers[made.of(optimizer)].record_gradients(parameters_of(optimizer))
        if training.depth == 0:
            training.end()
    finally:
        if training.depth == 0:
            origins.steps_ended += 1
            library.end_step(training.source)


def note_scaler(scaler: Any) -> None:
    if scaler.is_enabled() and scaler._scale is not None:
        training.scaler = [scaler._scale, scaler._growth_tracker], scalers.of(scaler).source
        training.record_scaler(after=False)


def note_skipped_step(optimizer: Any) -> None:
    """It used up a batch and moved the scale, so it counts."""
    before_step(optimizer, (), {})
    after_step(optimizer, (), {})


def watch_scalers() -> None:
    before, skipped = guarded(note_scaler), guarded(note_skipped_step)

    def step(original: Any, scaler: Any, optimizer: Any, *arguments: Any, **options: Any) -> Any:
        before(scaler)
        steps = origins.steps_ended
        result = original(scaler, optimizer, *arguments, **options)
        if origins.steps_ended == steps and id(optimizer) in made.by_id:
            skipped(optimizer)
        return result

    kind = torch.amp.GradScaler
    wrap(kind, "step", step)
    after_each_call(kind, "__init__", scalers.note_made)
    after_each_call(kind, "load_state_dict", scalers.note_load)


def note_load(optimizer: Any, *_arguments: Any, **_options: Any) -> None:
    made.note_load(optimizer)
    loaded_rates[made.of(optimizer)] = [group.get("lr") for group in optimizer.param_groups]


def contribute(closing: bool) -> None:
    if closing:
        training.close()


def restart() -> None:
    """A new Part begins, which has not stepped yet."""
    global training
    training = Training()
    torch_models.forget()


def attach() -> None:
    module = sys.modules["torch.optim.optimizer"]
    module.register_optimizer_step_pre_hook(guarded(before_step))
    module.register_optimizer_step_post_hook(guarded(after_step))
    after_each_call(module.Optimizer, "__init__", made.note_made)
    after_each_call(module.Optimizer, "__setstate__", made.note_made)
    after_each_call(module.Optimizer, "load_state_dict", note_load)
    watch_scalers()
    library.contributors.append(contribute)
    library.restarts.append(restart)
