"""Two ranks both resume from rank 0's checkpoint, so rank 1 loses its generator.

    run="torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --local-addr 127.0.0.1 ranks.py"
    samebits record -o whole.trace -- $run
    samebits record -o resumed.trace -- $run --resume
    samebits diff whole.trace resumed.trace     # state, rng-state, in rank 1

With `--resume --fix` each rank restores its own, and the runs are identical.
"""

import argparse
import os

import torch
import torch.distributed as dist
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--resume", action="store_true")
parser.add_argument("--fix", action="store_true")
options = parser.parse_args()

os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(rank)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 1))
model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
inputs = torch.rand(8, 4, 8, generator=torch.Generator().manual_seed(100 + rank))

start = 0
if options.resume:
    saved = torch.load(f"rank{rank if options.fix else 0}.pt")
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    torch.set_rng_state(saved["generator"])
    start = saved["step"]

for step in range(start, len(inputs)):
    optimizer.zero_grad()
    nn.functional.mse_loss(model(inputs[step]), inputs[step, :, :1]).backward()
    optimizer.step()
    if step == 3:
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        torch.save({**state, "generator": torch.get_rng_state(), "step": 4}, f"rank{rank}.pt")
dist.destroy_process_group()
