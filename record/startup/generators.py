"""The random generators of any library: their states, and what last seeded them."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from . import library
from .library import Seeding, Source
from .naming import assigned_name, unused
from .sources import is_users, users_line

MOST_GENERATORS = 256
MOST_DRAWS = 16
MOST_SAVED_STATES = 1024


class Start(NamedTuple):
    """What a step's draws start from."""

    state: bytes
    seeding: Seeding
    source: Source
    draws: dict[tuple[str, Source], None]  # the functions that have drawn since, and where


class Generator:
    def __init__(self, subject: Any, read: Callable[[Any], bytes], name: str) -> None:
        self.subject = subject  # most kinds allow no weak reference
        self.read = read
        self.wanted_name = name
        self.name = ""  # settled when its first step ends, by when its forerunner is gone
        self.named: Callable[[Any, str], None] = lambda _subject, _name: None
        self.start = Start(read(subject), Seeding.NONE, Source(), {})
        self.saved: dict[int, Start] = {}  # by the hash of each state taken in this step
        self.drew_unseeded = False  # as far as its latest seeding can tell
        self.notes_draws = False

    def is_dropped(self) -> bool:
        return sys.getrefcount(self.subject) <= 2  # this object's reference, and the call's


followed: dict[int, Generator] = {}  # by the subject's id, oldest first


def follow(subject: Any, read: Callable[[Any], bytes], name: str) -> Generator:
    followed[id(subject)] = generator = Generator(subject, read, name)
    return generator


def follow_own(subject: Any, read: Callable[[Any], bytes], kind: str) -> Generator | None:
    """One that the user's program is making."""
    if len(followed) >= MOST_GENERATORS:
        forget_superseded()
    if len(followed) >= MOST_GENERATORS:
        library.gap_later("state", f"generators beyond the first {MOST_GENERATORS}")
        return None
    generator = follow(subject, read, f"{kind} {assigned_name() or '(unnamed)'}")
    generator.start = generator.start._replace(source=users_line())
    return generator


def user_is_calling() -> bool:
    """Whether the observed call is the user's own, and not a library's."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return is_users(frame.f_code.co_filename)


def note_draws_through(module: Any, subject: Any) -> None:
    """Of the module's functions, which are that generator's methods. So are their stand-ins."""
    generator = followed[id(subject)]
    generator.notes_draws = True

    def noting(method: Any, function: str) -> Any:
        @functools.wraps(method)
        def draw(_subject: Any, *arguments: Any, **options: Any) -> Any:
            draws = generator.start.draws
            if len(draws) < MOST_DRAWS and (source := calling_line()):
                draws[function, source] = None
            return method(*arguments, **options)

        return types.MethodType(draw, subject)

    for name in module.__all__:
        method = getattr(module, name)
        if getattr(method, "__self__", None) is subject and name != "seed" and "state" not in name:
            setattr(module, name, noting(method, f"{module.__name__}.{name}"))


def calling_line() -> Source | None:
    """Of whoever called the caller, if that is the user."""
    frame = sys._getframe(1).f_back
    if frame is None or not is_users(frame.f_code.co_filename):
        return None
    return Source(frame.f_code.co_filename, frame.f_lineno)


def about_to_seed(subject: Any, *_arguments: Any, **_options: Any) -> None:
    """Libraries draw from Python's and NumPy's as they are imported, which is no mistake."""
    generator = followed.get(id(subject))
    if generator and generator.start.seeding == Seeding.NONE:
        start = generator.start
        is_moved = generator.read(subject) != start.state
        generator.drew_unseeded = bool(start.draws) if generator.notes_draws else is_moved


def seeded(subject: Any, *, repeatably: bool = True) -> None:
    if generator := followed.get(id(subject)):
        is_late = generator.drew_unseeded or generator.start.seeding == Seeding.LATE
        seeding = Seeding.NONE if not repeatably else Seeding.LATE if is_late else Seeding.SEEDED
        generator.start = Start(generator.read(subject), seeding, users_line(), {})
        generator.drew_unseeded = False


def saved(subject: Any, *_arguments: Any, **_options: Any) -> None:
    if generator := followed.get(id(subject)):
        if len(generator.saved) >= MOST_SAVED_STATES:
            generator.saved.clear()
        generator.saved[hash(generator.read(subject))] = generator.start


def restored(subject: Any, *_arguments: Any, **_options: Any) -> None:
    """Going back to a state of this same step, as fork_rng does, undoes what came between."""
    if generator := followed.get(id(subject)):
        state = generator.read(subject)
        earlier = generator.saved.get(hash(state))
        generator.start = earlier or Start(state, Seeding.RESTORED, users_line(), {})


def forget_superseded() -> None:
    """Of those that the program made for one variable and dropped, only the newest counts."""
    newer: set[str] = set()
    for key, generator in reversed(list(followed.items())):
        if generator.wanted_name in newer and generator.is_dropped():
            followed.pop(key, None)
        newer.add(generator.wanted_name)


def settle_names() -> None:
    forget_superseded()
    generators = list(followed.values())
    taken = {generator.name for generator in generators}
    for generator in generators:
        if not generator.name:
            generator.name = unused(generator.wanted_name, taken)
            generator.named(generator.subject, generator.name)
            taken.add(generator.name)


def contribute(_closing: bool) -> None:
    if not all(generator.name for generator in list(followed.values())):
        settle_names()
    for key, generator in list(followed.items()):
        before, seeding, source, draws = generator.start
        try:
            after = generator.read(generator.subject)
        except Exception as error:
            library.gap("state", f"the generator {generator.name} ({error})")
            continue
        first_line = next((line for _, line in list(draws)), Source())
        library.generator(
            generator.name, before, after, seeding, source if source.file else first_line
        )
        for function, line in list(draws):
            library.draw(generator.name, function, line)
        lasting = Seeding.SEEDED if seeding == Seeding.LATE else seeding
        generator.start = Start(after, lasting, source, {})
        generator.saved.clear()
        if generator.is_dropped():
            followed.pop(key, None)


def restart(*, keep_seedings: bool) -> None:
    """A new Part begins. A fork inherits the seedings, but a trial cannot count on earlier ones."""
    for key, generator in list(followed.items()):
        if generator.is_dropped():
            del followed[key]
        else:
            known = generator.start if keep_seedings else Start(b"", Seeding.NONE, Source(), {})
            generator.start = known._replace(state=generator.read(generator.subject), draws={})
            generator.saved.clear()


library.contributors.append(contribute)
