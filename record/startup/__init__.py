"""Records this process. Every Python of a recorded command runs this, so most of it loads late."""

from __future__ import annotations

import importlib
from collections.abc import Callable

# Once a module has been imported, these modules of this package each `attach()` to it.
ATTACHMENTS: dict[str, tuple[str, ...]] = {
    "random": ("python_generators",),
    "numpy.random": ("numpy_generators",),
    "multiprocessing.process": ("children",),
    "multiprocessing.pool": ("pools",),
    "concurrent.futures.process": ("pools",),
    "torch": (
        "torch_calls",
        "torch_backward",
        "torch_generators",
        "torch_simulation",
        "torch_models",
        "torch_ranks",
        "torch_schedulers",
        "torch_steps",
    ),
    "torch.utils.data.dataloader": ("torch_workers",),
    "tensorflow": ("tf.attachment",),
    "keras": ("keras_backends",),
    "tf_keras": ("tf.keras_2",),
    "ray": ("ray_tasks",),
    "ray.tune": ("tune_driver", "tune_trials"),
}

folder = ""  # the one that `samebits record` made


def start(session: str, after_import: Callable[[str, Callable[[], object]], None]) -> None:
    global folder
    folder = session

    def attach(names: tuple[str, ...]) -> Callable[[], None]:
        def work() -> None:
            for name in names:
                importlib.import_module("." + name, __name__).attach()

        return work

    for module, names in ATTACHMENTS.items():
        after_import(module, attach(names))
