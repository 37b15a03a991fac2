"""Gets samebits into each Python of a command that is audited, recorded, nudged or portable.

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
PORTABLE = os.environ.get("SAMEBITS_PORTABLE", "")  # that command's folder


def goes_on(folder: str) -> bool:
    """A process may outlive the command, and samebits with it."""
    return bool(folder) and os.path.isdir(folder + "/hook")


def loaded(name: str, file: str) -> "Any":
    import importlib.util

    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Finder:
    """Finds the awaited modules as the other finders do. Only importing one has an effect."""

    def __init__(self, folder: str, outlasts: bool = False) -> None:
        self.folder = folder
        self.outlasts = outlasts  # its work is still wanted when the command has ended
        self.awaited: dict[str, list[Callable[[], object]]] = {}

    def or_stop(self, work: "Callable[[], object]") -> None:
        """Without it the run would prove nothing, so it ends here and not hours later."""
        try:
            work()
        except Exception as error:
            if goes_on(self.folder):
                failure = self.folder + "/hook/failure"
                with open(failure, "w", encoding="utf-8", errors="replace") as file:
                    file.write(str(error))
                raise SystemExit(2) from None
            if self.outlasts:
                raise

    def after_import(self, name: str, work: "Callable[[], object]") -> None:
        if name in sys.modules:
            self.or_stop(work)
            return
        self.awaited.setdefault(name, []).append(work)
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in self.awaited or not (self.outlasts or goes_on(self.folder)):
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
            vars(loader).pop("exec_module", None)  # another Finder may have been here
            if name == "torch" and goes_on(
                self.folder
            ):  # says that this process will have the hook
                open(f"{self.folder}/hook/{os.getpid()}", "w").close()
            execute(module)
            for work in self.awaited.pop(name, []):
                self.or_stop(work)
            if not self.awaited and self in sys.meta_path:
                sys.meta_path.remove(self)

        loader.exec_module = execute_and_work


def start_portable(finder: Finder) -> None:
    hook = loaded("samebits_portable_hook", HERE + "/hook.py")
    portable = loaded("samebits_portable", HERE + "/portable.py")
    finder.after_import("torch", lambda: portable.attach_as_commanded(hook))
    finder.after_import("torch._dynamo", lambda: portable.keep_eager(portable.UNTIL_EXIT))


def start(finder: Finder) -> None:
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


# In this order, an audit or a recording sees the portable kernels from the first call.
if PORTABLE:
    making_portable = Finder(PORTABLE, outlasts=True)
    making_portable.or_stop(lambda: start_portable(making_portable))
if goes_on(FOLDER):
    watching = Finder(FOLDER)
    watching.or_stop(lambda: start(watching))
give_way()
