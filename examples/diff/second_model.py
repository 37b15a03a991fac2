"""A second model is built and never trained, yet the first one learns something else.

Its initial weights are drawn from the generator that the DataLoader then shuffles with.

    samebits record -o one.trace -- python second_model.py
    samebits record -o two.trace -- python second_model.py --second shared
    samebits diff one.trace two.trace    # state, rng-state, at the line that builds it

The fix is `--second forked`, which gives `identical`.
"""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser()
parser.add_argument("--second", choices=["shared", "forked"])
args = parser.parse_args()


def build():
    return nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 2))


torch.manual_seed(0)
inputs = torch.randn(48, 8)
loader = DataLoader(TensorDataset(inputs, (inputs.sum(1) > 0).long()), batch_size=16, shuffle=True)
model = build()
if args.second:
    with torch.random.fork_rng(enabled=args.second == "forked"):
        baseline = build()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

for epoch in range(2):
    for batch, labels in loader:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(batch), labels)
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.6f}")
