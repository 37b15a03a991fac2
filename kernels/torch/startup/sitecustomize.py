"""Loads the hook into an audited program, as soon as that has imported torch.

`samebits audit` puts this folder first on PYTHONPATH. Any Python may run it, so it asks for little.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
FOLDER = os.environ.get("SAMEBITS_AUDIT", "")


def audit_goes_on() -> bool:
    """A process may outlive the command, and the audit with it."""
    return bool(FOLDER) and os.path.isdir(FOLDER + "/hook")


def watch() -> None:
    """Without the hook the run would prove nothing, so it ends here and not hours later."""
    import importlib.util

    try:
        spec: Any = importlib.util.spec_from_file_location("samebits_hook", HERE + "/hook.py")
        hook = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(hook)
        hook.watch_until_exit(FOLDER)
    except Exception as error:
        if not audit_goes_on():
            return
        with open(FOLDER + "/hook/failure", "w", encoding="utf-8", errors="replace") as file:
            file.write(str(error))
        raise SystemExit(2) from None


class TorchFinder:
    """Finds torch as the other finders do. Only importing it has an effect."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != "torch" or not audit_goes_on():
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                if spec.has_location:  # a bare folder named torch has none
                    self.watch_after(spec.loader)
                return spec
        return None

    def watch_after(self, loader: "Any") -> None:
        execute = loader.exec_module

        def execute_and_watch(module: "Any") -> None:
            del loader.exec_module
            # Tells `samebits audit` that this process will have the hook.
            open(f"{FOLDER}/hook/{os.getpid()}", "w").close()
            execute(module)
            if self in sys.meta_path:
                sys.meta_path.remove(self)
                watch()

        loader.exec_module = execute_and_watch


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


if audit_goes_on():
    if "torch" in sys.modules:
        watch()
    else:
        sys.meta_path.insert(0, TorchFinder())
give_way()
