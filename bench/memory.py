"""Measures the peak memory of record and diff for a short and a long run. See scripts/bench."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# It ends by printing its own status, which has its peak.
TRAINING = """
import sys, torch
from torch import nn
torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(32, 64), nn.BatchNorm1d(64), nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 10)
)
optimizer = torch.optim.AdamW(model.parameters())
for step in range(int(sys.argv[1])):
    x = torch.rand(16, 32)
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), x[:, :10].argmax(1)).backward()
    optimizer.step()
print(open("/proc/self/status").read())
"""
# The second side rounds otherwise, so that diff has differences to follow.
SIDES = {"a.trace": {}, "b.trace": {"ATEN_CPU_CAPABILITY": "default"}}
MOST_GROWTH_MB = 5


def peak_in(status: str) -> float:
    """In MB, from the text of /proc/PID/status; 0 for a process that has ended."""
    found = re.search(r"^VmHWM:\s*(\d+) kB", status, re.MULTILINE)
    return int(found[1]) * 1024 / 1e6 if found else 0


def watched(command: list[str], folder: Path, variables: dict[str, str]) -> tuple[float, str]:
    """The peak of that process alone, which wait4 would mix with its children's; and its output."""
    peak = 0.0
    env = {**os.environ, "OMP_NUM_THREADS": "1", **variables}
    with open(folder / "output", "w") as output:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
    while process.poll() is None:
        peak = max(peak, peak_in(Path(f"/proc/{process.pid}/status").read_text()))
        time.sleep(0.005)
    text = (folder / "output").read_text()
    if process.returncode not in ((0, 1) if command[1] == "diff" else (0,)):
        print(text, file=sys.stderr)
        sys.exit(2)
    return peak, text


def measure(samebits: str, steps: int) -> list[float]:
    """Prints a row, and returns its peaks but for the plain run's."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "train.py").write_text(TRAINING)
        training = [sys.executable, "train.py", str(steps)]
        plain = peak_in(watched(training, folder, {})[1])
        runs = [
            watched([samebits, "record", "-o", trace, "--", *training], folder, variables)
            for trace, variables in SIDES.items()
        ]
        peaks = [
            max(peak_in(output) for _, output in runs),
            max(peak for peak, _ in runs),
            watched([samebits, "diff", *SIDES], folder, {})[0],
        ]
        size = (folder / "a.trace").stat().st_size
    cells = "".join(f"{peak:9.1f} MB" for peak in [plain, *peaks])
    print(f"{steps:7,}{cells}{size / steps:14,.0f}", flush=True)
    return peaks


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench memory", description=__doc__)
    parser.add_argument("--samebits", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--steps", type=int, default=1000, help="the long run has ten times more")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("it takes at least one step")
    columns = "".join(f"{name:>12}" for name in ("plain", "recorded", "record", "diff"))
    print(f"{'steps':>7}{columns}{'bytes a step':>14}")
    short, long = (measure(options.samebits, options.steps * times) for times in (1, 10))
    growth = max(after - before for before, after in zip(short, long))
    met = growth <= MOST_GROWTH_MB
    print(f"Growth: {growth:.1f} MB, of at most {MOST_GROWTH_MB}{'' if met else '  MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
