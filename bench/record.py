"""Times the training of three models with and without a recording. See scripts/bench."""

from __future__ import annotations

import argparse
import os
import statistics
import sys

from audit import FIRST_STEPS, MODELS, trained

MOST_UNJUDGED = {"transformer": 1.25}


def measure(model: str, options: argparse.Namespace) -> bool:
    """Prints a row, and returns whether the model met its target."""
    record = [options.samebits, "record", "-o", "trace"]

    def step(command: list[str]) -> float:
        seconds: list[float] = trained(model, options.steps, command)["seconds"]
        return statistics.median(seconds[FIRST_STEPS:])

    # In turns, so that a change in the machine's speed falls on both alike.
    pairs = [(step([]), step([*record, "--judge", "none", "--"])) for _ in range(options.rounds)]
    plain = statistics.median(pair[0] for pair in pairs)
    ratios = [recorded / alone for alone, recorded in pairs]
    ratio = statistics.median(ratios)
    judged = trained(model, options.steps, [*record, "--"])["seconds"]
    met = ratio <= MOST_UNJUDGED.get(model, ratio)
    print(
        f"{model:12}{plain * 1e3:8.1f} ms{ratio:11.2f}x{min(ratios):8.2f} to {max(ratios):.2f}"
        f"{sum(judged[:FIRST_STEPS]):12.1f} s"
        f"{statistics.mean(judged[FIRST_STEPS:]) / plain:12.2f}x{'' if met else '  MISSED'}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench record", description=__doc__)
    parser.add_argument("--samebits", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all three")
    parser.add_argument("--steps", type=int, default=100, help="of each run")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs")
    options = parser.parse_args()
    if options.steps <= FIRST_STEPS or options.rounds < 1:
        parser.error(f"it takes a round of more than {FIRST_STEPS} steps")
    print(
        f"{'':12}{'plain step':>11}{'not judged':>12}{'range':>16}{'first two':>14}{'sampled':>13}"
    )
    met = [measure(model, options) for model in options.model or MODELS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
