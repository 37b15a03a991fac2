"""The program that audit.py and record.py time: MODEL STEPS. It leaves costs.json."""

from __future__ import annotations

import json
import resource
import sys
import time
from pathlib import Path

import torch
from torch import nn

Task = tuple[nn.Module, torch.Tensor, torch.Tensor]


def mlp() -> Task:
    model = nn.Sequential(
        nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10)
    )
    return model, torch.randn(256, 784), torch.randint(10, (256,))


def cnn() -> Task:
    layers: list[nn.Module] = []
    for before, after in ((3, 32), (32, 64), (64, 128)):
        convolution = nn.Conv2d(before, after, 3, padding=1)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 4 * 4, 10))
    return model, torch.randn(32, 3, 32, 32), torch.randint(10, (32,))


def transformer() -> Task:
    blocks = [
        nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True) for _ in range(2)
    ]
    model = nn.Sequential(nn.Embedding(1000, 256), *blocks, nn.Linear(256, 1000), nn.Flatten(0, 1))
    return model, torch.randint(1000, (8, 64)), torch.randint(1000, (8 * 64,))


def main() -> None:
    torch.manual_seed(0)
    model, inputs, labels = {"mlp": mlp, "cnn": cnn, "transformer": transformer}[sys.argv[1]]()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    seconds = []
    for step in range(int(sys.argv[2])):
        start = time.perf_counter()
        optimizer.zero_grad()
        # Labels that move cannot be learnt, so the gradients keep their size.
        nn.functional.cross_entropy(model(inputs), labels.roll(step)).backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    Path("costs.json").write_text(json.dumps({"seconds": seconds, "peak_bytes": peak_bytes}))


if __name__ == "__main__":
    main()
