"""Sets the spread that nudges give beside that of real settings. See scripts/bench."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys

import small_trainings

ISA = [{}, {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"}]
BLAS = [{}, {"MKL_CBWR": "COMPATIBLE", "OPENBLAS_CORETYPE": "Nehalem"}]
THREADS = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}


def output_of(command: list[str], variables: dict[str, str]) -> str:
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **variables}
    return subprocess.check_output(command, env=environment, text=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench spread", description=__doc__)
    parser.add_argument("--samebits", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", choices=small_trainings.MODELS, action="append")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--python", action="append", default=[], help="with another PyTorch")
    options = parser.parse_args()
    models = options.model or list(small_trainings.MODELS)
    script = [small_trainings.__file__, f"--steps={options.steps}"]

    settings = [{**isa, **blas} for isa, blas in itertools.product(ISA, BLAS)] + [THREADS]
    outputs = [
        output_of([python, *script, *models], setting)
        for python in [sys.executable, *options.python]
        for setting in settings
    ]
    rows = [f"{'':12}{'nudged: mean':>14}{'deviation':>11}{'real: mean':>14}{'deviation':>11}"]
    all_usual = True
    for name in models:
        command = [options.samebits, "spread", "--json", "--", sys.executable, *script, name]
        result = json.loads(output_of(command, {}))
        # A setting that changes no bits is no second sample.
        real = {float(loss) for loss in re.findall(rf"{name} loss: (\S+)", "".join(outputs))}
        usual = sum(result["usual"]["low"] <= loss <= result["usual"]["high"] for loss in real)
        all_usual &= usual == len(real)
        deviation = statistics.stdev(real) if len(real) > 1 else 0
        rows.append(
            f"{name:12}{result['spread']['mean']:14.7g}{result['spread']['deviation']:11.2g}"
            f"{statistics.mean(real):14.7g}{deviation:11.2g}   {usual} of {len(real)} usual"
        )
    print("\n".join(rows))
    return 0 if all_usual else 1


if __name__ == "__main__":
    sys.exit(main())
