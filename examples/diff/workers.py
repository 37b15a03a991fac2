"""A Dataset adds noise from a NumPy generator that nothing seeds, in a DataLoader's workers.

    samebits record -o a.trace -- python workers.py
    samebits record -o b.trace -- python workers.py
    samebits diff a.trace b.trace     # state, unseeded, at the line that makes the generator

With --fix the noise comes from NumPy's global generator, which the DataLoader seeds in each worker,
and the runs are identical.
"""

import argparse

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Noisy(Dataset):
    def __init__(self, fix):
        self.points = torch.rand(24, 8)
        self.generator = None if fix else np.random.default_rng()

    def __len__(self):
        return len(self.points)

    def __getitem__(self, index):
        noise = (self.generator or np.random).normal(0, 0.1, 8).astype("float32")
        return self.points[index] + torch.from_numpy(noise), self.points[index, :1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("--start", choices=["fork", "spawn"], default="fork")
    parser.add_argument("--persistent", action="store_true")
    options = parser.parse_args()

    torch.manual_seed(0)
    loader = DataLoader(
        Noisy(options.fix),
        batch_size=4,
        shuffle=True,
        num_workers=2,
        multiprocessing_context=options.start,
        persistent_workers=options.persistent,
    )
    model = nn.Linear(8, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        for inputs, targets in loader:
            optimizer.zero_grad()
            nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()
