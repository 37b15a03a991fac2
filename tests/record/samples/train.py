"""What format1.trace recorded, with PyTorch 2.14.1 on an AMD processor with AVX2. In this folder:

    samebits record -o format1.trace --name sample -- python train.py

Users keep their traces, so that file must stay readable: a new format gets a sample of its own.
"""

import random

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

random.seed(0)
torch.manual_seed(0)
data = TensorDataset(torch.rand(24, 8), torch.tensor([random.randrange(2) for _ in range(24)]))
model = nn.Sequential(nn.Linear(8, 4), nn.BatchNorm1d(4), nn.Dropout(0.5), nn.Linear(4, 2))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for x, y in DataLoader(data, batch_size=8, shuffle=True, num_workers=1):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
