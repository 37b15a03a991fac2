"""Times the portable kernels beside PyTorch's own, in one process. See scripts/bench."""

from __future__ import annotations

import argparse
import fnmatch
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import nn

import audited_training
import samebits

Work = Callable[[], object]


class Row(NamedTuple):
    name: str
    most: float
    prepare: Callable[[], Work]


def product(rows: int, depth: int, columns: int, linear: bool = False) -> Work:
    a = torch.randn(rows, depth)
    b = torch.randn(columns, depth).T if linear else torch.randn(depth, columns)
    return lambda: a @ b


def training(name: str, dropout: float) -> Work:
    model, inputs, labels = getattr(audited_training, name)()
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = dropout
        if isinstance(module, nn.MultiheadAttention):
            module.dropout = dropout
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def step() -> None:
        nonlocal labels
        labels = labels.roll(1)  # cannot be learnt, so the gradients keep their size
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()

    return step


def all_rows() -> Iterator[Row]:
    def row(name: str, most: float, make: Callable[..., Work], *arguments: object) -> Row:
        return Row(name, most, lambda: make(*arguments))

    for side in (512, 1024):
        yield row(f"matmul {side}^3", 1.15, product, side, side, side)
        yield row(f"matmul {side}^3, b transposed", 1.15, product, side, side, side, True)
    for rows in (1, 2, 4, 8):
        for side in (512, 1024, 4096):
            shape = f"{rows} x {side} x {side}"
            yield row(f"rows {shape}", 1.5, product, rows, side, side)
            yield row(f"rows {shape}, b transposed", 1.5, product, rows, side, side, True)
    yield row("step mlp", 1.5, training, "mlp", 0.0)
    yield row("step transformer", 1.5, training, "transformer", 0.0)
    yield row("step transformer, dropout", 1.5, training, "transformer", 0.1)
    yield row("step cnn", 2, training, "cnn", 0.0)


def seconds_of(work: Work, budget: float) -> float:
    """The median of as many runs as fit."""
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(row: Row, options: argparse.Namespace) -> bool:
    """Prints a row, and returns whether it met its target."""
    work, cells, met = row.prepare(), "", True
    for threads in (1, 2):
        torch.set_num_threads(threads)
        pairs = []
        # In turns, so that a change in the machine's speed falls on both alike.
        for _ in range(options.rounds):
            stock = seconds_of(work, options.seconds)
            with samebits.portable(isa=options.isa):
                pairs.append((stock, seconds_of(work, options.seconds) / stock))
        stock, ratio = (statistics.median(column) for column in zip(*pairs, strict=True))
        cells += f"{stock * 1e3:11.3f} ms{ratio:7.2f}x"
        met &= ratio <= row.most
    print(f"{row.name:36}{cells}{row.most:8.2f}x{'' if met else '  MISSED'}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench portable", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="globs, as in 'step*'")
    parser.add_argument("--isa", help="of the portable kernels (default: the best)")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.06, help="for each side of a round")
    options = parser.parse_args()
    rows = [r for r in all_rows() if any(fnmatch.fnmatch(r.name, glob) for glob in options.rows)]
    if not rows or options.rounds < 1:
        parser.error("there is nothing to measure")
    print(f"{'':36}{'stock, 1 thread':>16}{'ours':>6}{'stock, 2':>14}{'ours':>8}{'at most':>9}")
    met = [measure(row, options) for row in rows]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
