"""How much longer float64 keeps two machines together. See scripts/bench."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

import small_trainings

THRESHOLDS = (1e-6, 1e-2)
EVERY = 10
OLD_PROCESSOR = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "MKL_CBWR": "COMPATIBLE",
    "OPENBLAS_CORETYPE": "Nehalem",
}


def courses(python: str, variables: dict[str, str], options: argparse.Namespace) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "courses.pt"
        flags = [f"--steps={options.steps}", f"--seeds={options.seeds}", f"--every={EVERY}"]
        subprocess.run(
            [python, small_trainings.__file__, *options.model, *flags, f"--save={file}"],
            env={**os.environ, "OMP_NUM_THREADS": "1", **variables},
            check=True,
        )
        return torch.load(file)


def distances(a: Any, b: Any) -> list[float]:
    first, second = a["weights"].double(), b["weights"].double()
    return list(((first - second).norm(dim=1) / first.norm(dim=1)).tolist())


def step_beyond(course: list[float], threshold: float) -> str:
    beyond = (EVERY * (i + 1) for i, distance in enumerate(course) if not distance <= threshold)
    return str(next(beyond, "-"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench float64", description=__doc__)
    parser.add_argument("--model", choices=small_trainings.MODELS, action="append")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--python", default=sys.executable, help="of the second side")
    options = parser.parse_args()
    if options.steps < EVERY or options.seeds < 1:
        parser.error(f"it takes {EVERY} steps and one seed at least")
    options.model = options.model or list(small_trainings.MODELS)
    here = courses(sys.executable, {}, options)
    there = courses(options.python, OLD_PROCESSOR, options)

    print(f"The first step beyond each relative distance, by seed; - is none in {options.steps}.")
    limits = "".join(f"{threshold:>18.0e}" for threshold in THRESHOLDS)
    print(f"{'':20}{limits}{'at the end':>22}{'step':>10}")
    for name in options.model:
        for form in ("float32", "float64"):
            keys = [(name, form, seed) for seed in range(options.seeds)]
            apart = [distances(here[key], there[key]) for key in keys]
            steps = [" ".join(step_beyond(one, limit) for one in apart) for limit in THRESHOLDS]
            ends = [one[-1] for one in apart]
            seconds = statistics.median(here[key]["seconds"] for key in keys)
            print(
                f"{name:12}{form:8}{''.join(f'{text:>18}' for text in steps)}"
                f"{f'{min(ends):.0e} to {max(ends):.0e}':>22}{seconds * 1e3:7.2f} ms"
            )


if __name__ == "__main__":
    main()
