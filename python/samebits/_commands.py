"""The commands, with their options as keyword arguments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Union

from samebits._executable import Error, call

File = Union[str, "os.PathLike[str]"]
Names = Union[str, Iterable[str]]
Files = Union[File, Iterable[File]]


def options(given: dict[str, Files | float | None]) -> Iterator[str]:
    for option, value in given.items():
        if value is True:
            yield option
        elif isinstance(value, (str, os.PathLike)):
            yield from (option, os.fspath(value))
        elif isinstance(value, Iterable):
            for item in value:
                yield from (option, os.fspath(item))
        elif value is not None and value is not False:
            yield from (option, str(value))


def operands(files: Iterable[File]) -> list[str]:
    # A leading "./" keeps a name like "-x.json" from being read as an option.
    names = [os.fspath(file) for file in files]
    return [f"./{name}" if name.startswith("-") else name for name in names]


def selection(
    python: File | None,
    quick: bool,
    full: bool,
    suites: Names,
    ops: Names,
    formats: Names,
    cases: Names,
    backends: Names,
    plant: Names,
) -> dict[str, Files | float | None]:
    return {
        "--python": python,
        "--quick": quick,
        "--full": full,
        "--suite": suites,
        "--op": ops,
        "--format": formats,
        "--case": cases,
        "--backend": backends,
        "--plant": plant,
    }


def run(
    output: File | None = None,
    *,
    python: File | None = None,
    quick: bool = False,
    full: bool = False,
    suites: Names = (),
    ops: Names = (),
    formats: Names = (),
    cases: Names = (),
    backends: Names = (),
    plant: Names = (),
    name: str | None = None,
    label: str | None = None,
    timeout: float | None = None,
    list_only: bool = False,
    html: File | None = None,
    history: Files = (),
    verbose: bool = False,
) -> dict[str, Any]:
    """Runs the suites on this machine and writes a report. Tests this Python's torch by default."""
    given = options(
        {
            "-o": output,
            **selection(python, quick, full, suites, ops, formats, cases, backends, plant),
            "--name": name,
            "--label": label,
            "--timeout": timeout,
            "--list": list_only,
            "--html": html,
            "--history": history,
            "--verbose": verbose,
        }
    )
    return call("run", [*given])


def doctor(*, python: File | None = None) -> dict[str, Any]:
    """What was found on this machine, what was not, and why. `ready` is false on a broken part."""
    return call("doctor", [*options({"--python": python})])


def fleet(
    output: File | None = None,
    *,
    address: str | None = None,
    node_reports: File | None = None,
    node_timeout: float | None = None,
    connect_timeout: float | None = None,
    live_only: bool = False,
    expect: Names = (),
    program: File | None = None,
    python: File | None = None,
    quick: bool = False,
    full: bool = False,
    suites: Names = (),
    ops: Names = (),
    formats: Names = (),
    cases: Names = (),
    backends: Names = (),
    plant: Names = (),
    label: str | None = None,
    timeout: float | None = None,
    html: File | None = None,
    history: Files = (),
    verbose: bool = False,
) -> dict[str, Any]:
    """Runs on every node of a Ray cluster and merges. Nodes without a report are in `absent`."""
    given = options(
        {
            "-o": output,
            "--address": address,
            "--node-reports": node_reports,
            "--node-timeout": node_timeout,
            "--connect-timeout": connect_timeout,
            "--live-only": live_only,
            "--expect": expect,
            "--program": program,
            **selection(python, quick, full, suites, ops, formats, cases, backends, plant),
            "--label": label,
            "--timeout": timeout,
            "--html": html,
            "--history": history,
            "--verbose": verbose,
        }
    )
    return call("fleet", [*given])


def merge(
    *reports: File,
    output: File | None = None,
    expect: Names = (),
    html: File | None = None,
    history: Files = (),
    verbose: bool = False,
) -> dict[str, Any]:
    """Joins reports, groups equal bits and explains each split."""
    given = options(
        {
            "-o": output,
            "--expect": expect,
            "--html": html,
            "--history": history,
            "--verbose": verbose,
        }
    )
    return call("merge", [*operands(reports), *given])


def check(
    *reports: File,
    baseline: File | None = None,
    accept: bool = False,
    policy: File | None = None,
    junit: File | None = None,
    markdown: File | None = None,
    html: File | None = None,
    history: Files = (),
    strict: bool = False,
    allow_untested_gpu: bool = False,
    verbose: bool = False,
) -> dict[str, Any]:
    """The CI gate. A failed gate is returned, not raised."""
    given = options(
        {
            "--baseline": baseline,
            "--accept": accept,
            "--policy": policy,
            "--junit": junit,
            "--markdown": markdown,
            "--html": html,
            "--history": history,
            "--strict": strict,
            "--allow-untested-gpu": allow_untested_gpu,
            "--verbose": verbose,
        }
    )
    return call("check", [*operands(reports), *given])


def record(
    output: File,
    command: Sequence[File],
    *,
    judge: str | int | Iterable[int] | None = None,
    keep_values: bool = False,
    simulate: str | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    """Records a command into a trace. Its failure is returned, in `status`; a loss is raised."""
    if isinstance(command, str):
        raise TypeError('the command is a list of words, as in ["python", "train.py"]')
    if isinstance(judge, Iterable) and not isinstance(judge, str):
        judge = ",".join(map(str, judge))
    given = options(
        {
            "-o": output,
            "--judge": judge,
            "--keep-values": keep_values,
            "--simulate": simulate,
            "--name": name,
        }
    )
    summary = call("record", [*given, "--", *(os.fspath(word) for word in command)], passes_on=True)
    if summary["problem"]:
        failure = summary["failure"]
        raise Error(summary["problem"] + (f"; the command {failure}" if failure else ""))
    return summary


def diff(a: File, b: File, *, html: File | None = None, verbose: bool = False) -> dict[str, Any]:
    """Where two recorded runs part, and why. A grave verdict is returned, not raised."""
    return call("diff", [*operands([a, b]), *options({"--html": html, "--verbose": verbose})])


def spread(
    command: Sequence[File],
    *,
    runs: int | None = None,
    metric: str | None = None,
    against: float | File | None = None,
) -> dict[str, Any]:
    """Reruns a command with last-bit nudges. An unusual figure is returned, not raised."""
    if isinstance(command, str):
        raise TypeError('the command is a list of words, as in ["python", "train.py"]')
    given = options({"--runs": runs, "--metric": metric, "--against": against})
    return call("spread", [*given, "--", *(os.fspath(word) for word in command)])
