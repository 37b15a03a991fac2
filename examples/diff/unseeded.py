"""Seeds PyTorch, and forgets the generator of Python's that picks its batches.

    samebits record -o a.trace -- python unseeded.py
    samebits record -o b.trace -- python unseeded.py
    samebits diff a.trace b.trace    # state, unseeded

The fix is `--seed-python`, which gives `identical`.
"""

import argparse
import random

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--seed-python", action="store_true")
args = parser.parse_args()

torch.manual_seed(0)
if args.seed_python:
    random.seed(0)
inputs = torch.randn(256, 8)
targets = inputs.sum(1, keepdim=True)
model = nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for _ in range(4):
    rows = random.sample(range(len(inputs)), 16)
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(inputs[rows]), targets[rows])
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.6f}")
