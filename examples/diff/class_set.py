"""Numbers its classes in the order of a set of strings, which each Python process draws afresh.

    PYTHONHASHSEED=1 samebits record -o a.trace -- python class_set.py
    PYTHONHASHSEED=2 samebits record -o b.trace -- python class_set.py
    samebits diff a.trace b.trace    # state, data

PYTHONHASHSEED only keeps the two orders from being equal by chance. The fix is `--sorted`, which
gives `identical`.
"""

import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--sorted", action="store_true")
args = parser.parse_args()

names = ["ash", "birch", "cedar", "elm", "fir", "oak"] * 8
classes = sorted(set(names)) if args.sorted else list(set(names))

torch.manual_seed(0)
inputs = torch.randn(len(names), 8)
labels = torch.tensor([classes.index(name) for name in names])
model = nn.Linear(8, len(classes))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for start in range(0, len(names), 12):
    optimizer.zero_grad()
    batch = slice(start, start + 12)
    loss = nn.functional.cross_entropy(model(inputs[batch]), labels[batch])
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.6f}")
