"""Times the training of three models with and without an audit. See scripts/bench."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

TRAINER = Path(__file__).with_name("audited_training.py")
MODELS = ("mlp", "cnn", "transformer")
MOST_WITH_ALL = 15
MOST_BY_DEFAULT = 1.5
JUDGED_STEPS = 12
# These hold the probes, and PyTorch's own first allocations.
FIRST_STEPS = 2


def trained(model: str, steps: int, audit: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*audit, sys.executable, str(TRAINER), model, str(steps)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout, done.stderr, file=sys.stderr)
            sys.exit(2)
        costs: dict[str, Any] = json.loads((Path(folder) / "costs.json").read_text())
    return costs


def measure(model: str, options: argparse.Namespace) -> bool:
    """Prints a row, and returns whether the model met its targets."""
    plain = trained(model, options.steps, [])
    sampled = trained(model, options.steps, [options.samebits, "audit", "--"])
    judged = trained(model, JUDGED_STEPS, [options.samebits, "audit", "--all", "--"])
    step = statistics.median(plain["seconds"][FIRST_STEPS:])
    with_all = statistics.median(judged["seconds"][FIRST_STEPS:]) / step
    by_default = sum(sampled["seconds"]) / sum(plain["seconds"])
    memory = max(judged["peak_bytes"], sampled["peak_bytes"]) - plain["peak_bytes"]
    met = with_all <= MOST_WITH_ALL and by_default <= MOST_BY_DEFAULT
    print(
        f"{model:12}{step * 1e3:8.1f} ms{with_all:8.1f}x{judged['seconds'][0]:10.2f} s"
        f"{by_default:9.2f}x{memory / 1e6:10.0f} MB{'' if met else '  MISSED'}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench audit", description=__doc__)
    parser.add_argument("--samebits", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all three")
    parser.add_argument("--steps", type=int, default=1000, help="of the plain and the sampled run")
    options = parser.parse_args()
    if options.steps <= FIRST_STEPS:
        parser.error(f"it takes more than {FIRST_STEPS} steps")
    print(f"{'':12}{'plain step':>11}{'--all':>9}{'first step':>12}{'default':>10}{'memory':>13}")
    met = [measure(model, options) for model in options.model or MODELS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
