"""Times merge and check on synthetic fleets made of copies of a real report. See scripts/bench."""

from __future__ import annotations

import argparse
import hashlib
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REAL_REPORT = Path(__file__).resolve().parents[1] / "examples" / "second-machine.json"
HARDWARE_KINDS = 50
THREAD_COUNTS = (4, 8, 16, 24, 32, 48, 64, 96)
MOST_BYTES = 10**9
MOST_RATIO = 12

ANY_HASH = re.compile(r'(?<="output_hash":")\w{16}')
# Of PyTorch's results that were rounded, which is where real machines differ.
ROUNDED_HASH = re.compile(
    r'"torch[^"]*"\],"status":"judged","output_hash":"(\w{16})[^}]*},'
    r'"judgement":{"operation":"\w*","verdict":"rounding"'
)


def salted(text: str, salt: int) -> str:
    return hashlib.blake2b(f"{text}{salt}".encode(), digest_size=8).hexdigest()


def with_field(text: str, field: str, value: str) -> str:
    return re.sub(rf'"{field}":"[^"]*"', f'"{field}":"{value}"', text, count=1)


def twin(text: str, number: int) -> str:
    text = with_field(text, "name", f"node-{number:04}")
    return with_field(text, "started", f"2026-01-31T01:{number // 60 % 60:02}:{number % 60:02}Z")


def varied(text: str, number: int) -> str:
    choose = random.Random(number)
    kind = choose.randrange(HARDWARE_KINDS)
    text = with_field(twin(text, number), "cpu", f"synthetic processor {kind}")
    text = text.replace('/t2"', f'/t{choose.choice(THREAD_COUNTS)}"')
    return ROUNDED_HASH.sub(lambda found: found[0].replace(found[1], salted(found[1], kind)), text)


def unlike(text: str, number: int) -> str:
    return ANY_HASH.sub(lambda found: salted(found[0], number), twin(text, number))


FLEETS: dict[str, Callable[[str, int], str]] = {"twins": twin, "varied": varied, "unlike": unlike}


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU
    peak_bytes: int


def cost_of(command: list[str], folder: Path) -> Cost:
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed: {errors.read().decode()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def commands(output: str) -> list[list[str]]:
    return [
        ["merge", "reports", "-o", output],
        ["merge", "reports", "-o", output, "--json"],
        ["merge", output],
        ["check", "reports"],
        ["check", "reports", "--baseline", output, "--json"],
    ]


def measure(fleet: str, options: argparse.Namespace) -> bool:
    """Prints a table, and returns whether the fleet met its targets."""
    text = options.report.read_text()
    # Written plainly, a fleet in which nothing is equal is over the limit for a file.
    output = "all.json.zst" if fleet == "unlike" else "all.json"
    lines = commands(output)[: options.commands]
    sizes = (options.reports // 10, options.reports)
    costs = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "reports").mkdir()
        for start, end in zip((0, sizes[0]), sizes):
            for number in range(start, end):
                (folder / "reports" / f"{number}.json").write_text(FLEETS[fleet](text, number))
            costs.append([cost_of([options.samebits, *line], folder) for line in lines])
        written = (folder / output).stat().st_size
    print(f"\n{fleet}: {sizes[1] * len(text) / 1e6:,.0f} MB merged into {written / 1e6:,.1f} MB")
    print(f"{'':46}{sizes[0]:>8,}{sizes[1]:>9,}   ratio     peak")
    met = True
    for line, few, many in zip(lines, *costs):
        ratio = many.seconds / few.seconds
        missed = fleet != "unlike" and (ratio > MOST_RATIO or many.peak_bytes > MOST_BYTES)
        met = met and not missed
        print(
            f"{' '.join(line):46}{few.seconds:6.1f} s{many.seconds:7.1f} s{ratio:7.1f}x"
            f"{many.peak_bytes / 1e9:6.2f} GB{'  MISSED' if missed else ''}",
            flush=True,
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench fleet", description=__doc__)
    parser.add_argument("--samebits", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--report", type=Path, default=REAL_REPORT, help="as `run` wrote it")
    parser.add_argument("--reports", type=int, default=1000, help="timed beside a tenth as many")
    parser.add_argument("--commands", type=int, help="only so many of the five")
    parser.add_argument("--fleet", choices=FLEETS, action="append", help="default: twins, varied")
    options = parser.parse_args()
    if options.reports < 10 or (options.commands is not None and options.commands < 1):
        parser.error("it takes at least 10 reports and 1 command")
    met = [measure(fleet, options) for fleet in options.fleet or ("twins", "varied")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
