"""Moves a checkpoint from batches of 10 to batches of 100, with a rate that decays by samples.

samebits record -o a.trace -- python batch_size.py
samebits record -o b.trace -- python batch_size.py --resume
samebits diff a.trace b.trace    # state (schedule): B should be at step 50, not 501

With `--resume --fixed` the runs differ only in `data`.
"""

import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--resume", action="store_true")
parser.add_argument("--fixed", action="store_true")
options = parser.parse_args()

torch.manual_seed(0)
inputs = torch.randn(8000, 8)
labels = (inputs.sum(1) > 0).long()
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

batch, first, steps = 10, 0, 501
if options.resume:
    saved = torch.load("checkpoint.pt")
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    batch, steps = 100, 20
    first = saved["samples"] // batch if options.fixed else saved["step"]

for step in range(first, first + steps):
    optimizer.param_groups[0]["lr"] = 0.1 * 0.5 ** (step * batch / 10_000)
    start = step * batch % len(inputs)
    rows = slice(start, start + batch)
    loss = torch.nn.functional.cross_entropy(model(inputs[rows]), labels[rows])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

if not options.resume:
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    torch.save({**state, "step": steps, "samples": steps * batch}, "checkpoint.pt")
