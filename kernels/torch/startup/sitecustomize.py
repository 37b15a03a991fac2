"""Gets samebits into each Python of a command that is audited, recorded or nudged.

The command has this folder first on PYTHONPATH. Any Python may run it, so it asks for little.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
FOLDER = os.environ.get("SAMEBITS_AUDIT", "")
PACKAGE = os.environ.get("SAMEBITS_STARTUP", "")  # what to start, if not an audit


def goes_on() -> bool:
    """A process may outlive the command, and samebits with it."""
    return bool(FOLDER) and os.path.isdir(FOLDER + "/hook")


def loaded(name: str, file: str) -> "Any":
    import importlib.util

    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def or_stop(work: "Callable[[], object]") -> None:
    """Without the hook the run would prove nothing, so it ends here and not hours later."""
    try:
        work()
    except Exception as error:
        if not goes_on():
            return
        with open(FOLDER + "/hook/failure", "w", encoding="utf-8", errors="replace") as file:
            file.write(str(error))
        raise SystemExit(2) from None


class Finder:
    """Finds the awaited modules as the other finders do. Only importing one has an effect."""

    def __init__(self) -> None:
        self.awaited: dict[str, list[Callable[[], object]]] = {}

    def after_import(self, name: str, work: "Callable[[], object]") -> None:
        if name in sys.modules:
            or_stop(work)
            return
        self.awaited.setdefault(name, []).append(work)
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in self.awaited or not goes_on():
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                if spec.has_location:  # a bare folder of that name has none
                    self.work_after(name, spec.loader)
                return spec
        return None

    def work_after(self, name: str, loader: "Any") -> None:
        execute = loader.exec_module

        def execute_and_work(module: "Any") -> None:
            del loader.exec_module
            if name == "torch":  # tells samebits that this process will have the hook
                open(f"{FOLDER}/hook/{os.getpid()}", "w").close()
            execute(module)
            for work in self.awaited.pop(name, []):
                or_stop(work)
            if not self.awaited and self in sys.meta_path:
                sys.meta_path.remove(self)

        loader.exec_module = execute_and_work


def start() -> None:
    finder = Finder()
    if PACKAGE:
        package = loaded("_samebits_startup", PACKAGE + "/__init__.py")
        package.start(FOLDER, finder.after_import)
    else:
        finder.after_import(
            "torch", lambda: loaded("samebits_hook", HERE + "/hook.py").watch_until_exit(FOLDER)
        )


def give_way() -> None:
    """Leaves sys.path as it would be, and runs the sitecustomize that this one hides."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if goes_on():
    or_stop(start)
give_way()
