"""A DataLoader's workers: a Part for each worker and pass, with a step for each batch."""

from __future__ import annotations

import ctypes
import inspect
import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from . import generators, library, parts
from .library import Role, Source
from .patching import after_each_call
from .sources import users_line, wrap

starting = threading.local()  # its `origin`, while a loader starts its workers


class Origin(NamedTuple):
    """What a loader tells its workers."""

    parent: int
    first_pass: int  # persistent workers count on from it
    source: Source


class Worker:
    """Stands in for the queue of its results."""

    def __init__(self, origin: Origin, index: int, seed: int, results: Any) -> None:
        self.origin, self.index, self.seed, self.results = origin, index, seed, results
        self.epoch = 0
        self.is_fetching = False
        # The model that a fork inherits is its parent's business.
        library.contributors[:] = [generators.contribute]
        self.begin()

    def begin(self) -> None:
        configuration = {
            "pass": str(self.origin.first_pass + self.epoch),
            "epoch": str(self.epoch),
            "seed": str(self.seed),
        }
        parent, source = self.origin.parent, self.origin.source
        parts.begin(parts.Label(parts.Kind.WORKER, parent, self.index, configuration, source))

    def received(self, order: Any) -> Any:
        if isinstance(order, tuple):
            batch, indices = order
            self.is_fetching = True
            library.number(Role.COUNT, "batch", batch)
            library.state(Role.BATCH, "indices", bytes_of(indices))
        else:
            library.end_part()
            self.epoch += 1
            self.begin()
        return order

    def put(self, result: Any) -> None:
        """The step is written first: the parent may end this process once it has the batch."""
        if self.is_fetching and isinstance(result[0], int):
            library.end_step(self.origin.source)
        self.is_fetching = False
        self.results.put(result)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.results, name)


def bytes_of(indices: Any) -> bytes:
    if isinstance(indices, (list, tuple)):
        return b",".join([bytes_of(index) for index in indices])
    return pickle.dumps(indices.tolist() if hasattr(indices, "tolist") else indices, protocol=4)


def serve(original: Callable[..., None], *arguments: Any, **options: Any) -> None:
    origin = vars(multiprocessing.current_process()).get("_samebits_loader")
    if origin is None or not parts.goes_on():
        return original(*arguments, **options)
    call = inspect.signature(original).bind(*arguments, **options).arguments
    worker = Worker(origin, call["worker_id"], call["base_seed"], call["data_queue"])
    call.update(data_queue=worker, index_queue=parts.Filtered(call["index_queue"], worker.received))
    return original(**call)


def start_workers(original: Callable[..., None], iterator: Any, *arguments: Any) -> None:
    first_pass = int.from_bytes(os.urandom(7), "little")
    iterator._samebits_pass = first_pass - 1  # each pass begins with a reset
    starting.origin = Origin(parts.current(), first_pass, users_line())
    try:
        original(iterator, *arguments)
    finally:
        del starting.origin


def start_process(original: Callable[..., None], process: Any) -> None:
    if hasattr(starting, "origin"):
        process._samebits_loader = starting.origin
    original(process)


def was_reset(iterator: Any, *_arguments: Any, **_options: Any) -> None:
    iterator._samebits_pass += 1


def delivered(iterator: Any, *_arguments: Any) -> None:
    if getattr(iterator, "_in_order", True):
        batch = ctypes.c_int64(iterator._rcvd_idx - 1)
        library.call("delivery", ctypes.c_uint64(iterator._samebits_pass), batch)


def attach() -> None:
    iterator = sys.modules["torch.utils.data.dataloader"]._MultiProcessingDataLoaderIter
    wrap(sys.modules["torch.utils.data._utils.worker"], "_worker_loop", serve)
    wrap(multiprocessing.process.BaseProcess, "start", start_process)
    wrap(iterator, "__init__", start_workers)
    after_each_call(iterator, "_reset", was_reset)
    after_each_call(iterator, "_process_data", delivered)
