"""Times the page of a synthetic fleet: its making, and its use in Chromium. See scripts/bench."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from browser import Browser, find_chromium
from fleet import FLEETS, MOST_BYTES, REAL_REPORT, cost_of

# Against the page of one machine.
MOST_SLOWDOWN = 10
REPEATS = 5


def seconds_until_laid_out(browser: Browser, action: Callable[[], None]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        browser.evaluate("document.body.offsetHeight")
        times.append(time.perf_counter() - start)
    return sorted(times)[REPEATS // 2]


def measure(fleet: str, machines: int, samebits: str, browser: Browser) -> tuple[float, float, int]:
    """Prints a line, and returns the seconds to open and to filter, and the peak of memory."""
    text = REAL_REPORT.read_text()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "reports").mkdir()
        for number in range(machines):
            (folder / "reports" / f"{number}.json").write_text(FLEETS[fleet](text, number))
        plain = cost_of([samebits, "merge", "reports"], folder)
        made = cost_of([samebits, "merge", "reports", "--html", "page.html"], folder)
        page = folder / "page.html"
        opening = seconds_until_laid_out(browser, partial(browser.open, page))
        # This leaves most cases, so it is the slowest kind of filter.
        filtering = seconds_until_laid_out(browser, partial(browser.fill, "words", "float"))
        if browser.complaints():
            sys.exit(f"the page failed: {browser.complaints()}")
        elements = browser.evaluate("document.querySelectorAll('*').length")
        print(
            f"{fleet:8}{machines:8,}{plain.seconds:7.1f} s{made.seconds:7.1f} s"
            f"{made.peak_bytes / 1e9:6.2f} GB{page.stat().st_size / 1e6:6.1f} MB{elements:10,}"
            f"{opening:6.2f} s{filtering:6.2f} s",
            flush=True,
        )
    return opening, filtering, made.peak_bytes


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench page", description=__doc__)
    parser.add_argument("--samebits", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--reports", type=int, default=1000, help="timed beside one")
    parser.add_argument("--fleet", choices=FLEETS, action="append", help="default: twins, varied")
    options = parser.parse_args()
    chromium = find_chromium()
    if chromium is None:
        parser.error("it needs chromium on PATH")
    print("fleet   machines    merge   --html     peak     page  elements    open  filter")
    met = True
    with tempfile.TemporaryDirectory() as profile, Browser(chromium, Path(profile)) as browser:
        *alone, _ = measure("twins", 1, options.samebits, browser)
        for fleet in options.fleet or ("twins", "varied"):
            *times, peak = measure(fleet, options.reports, options.samebits, browser)
            slowdown = max(many / one for many, one in zip(times, alone))
            if slowdown > MOST_SLOWDOWN or peak > MOST_BYTES:
                print(f"MISSED, at {slowdown:.1f} times as slow as the page of one machine")
                met = False
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
