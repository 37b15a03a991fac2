"""One seed, one script, and two GPUs of different sizes: dropout keeps different elements.

The GPUs are simulated, so this runs on any CPU. They part once a tensor has more elements than the
smaller one takes at a time: 4 for each of its 30 x 2,048 threads.

    samebits record -o 80.trace --simulate 80 -- python dropout_gpus.py
    samebits record -o 30.trace --simulate 30 -- python dropout_gpus.py
    samebits diff 80.trace 30.trace    # state, rng-layout, from element 245,760 on

The fix is `--masks cpu` on both sides, which gives `identical`.
"""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser()
parser.add_argument("--masks", choices=["device", "cpu"], default="device")
parser.add_argument("--width", type=int, default=4096)
args = parser.parse_args()


class CpuDropout(nn.Dropout):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return x
        return x * (torch.rand(x.shape) >= self.p).to(x.device) / (1 - self.p)


torch.manual_seed(0)
inputs = torch.randn(128, 8)
loader = DataLoader(TensorDataset(inputs, (inputs.sum(1) > 0).long()), batch_size=64, shuffle=True)
dropout = CpuDropout(0.1) if args.masks == "cpu" else nn.Dropout(0.1)
model = nn.Sequential(nn.Linear(8, args.width), nn.ReLU(), dropout, nn.Linear(args.width, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)

for epoch in range(2):
    for batch, labels in loader:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(batch), labels)
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.6f}")
