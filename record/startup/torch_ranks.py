"""The ranks of torch.distributed."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import parts, torch_models
from .patching import after_each_call


def joined(group: Any) -> None:
    if group is not None:
        parts.become_rank(group.rank(), group.size())


def buffers_synchronised(model: Any) -> None:
    if model.process_group.rank() != 0 and not hasattr(model, "buffer_hook"):
        torch_models.replaced.update(map(id, model.modules_buffers))


def attach() -> None:
    # A script need not make a process group. Its own children inherit these variables.
    rank, size = (os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE"))
    is_launched = "TORCHELASTIC_RUN_ID" in os.environ and rank.isdecimal() and size.isdecimal()
    if is_launched and parts.label.parent == 0:
        parts.become_rank(int(rank), int(size))
    # Unlike init_process_group, this has not been imported by name into other modules.
    if groups := sys.modules.get("torch.distributed.distributed_c10d"):
        after_each_call(groups, "_update_default_pg", joined)
        parallel = sys.modules["torch.nn.parallel.distributed"].DistributedDataParallel
        after_each_call(parallel, "_sync_buffers", buffers_synchronised)
