"""Trains a small network at a high rate, where last bits grow into points of accuracy.

samebits spread -n 8 -- python train.py
ATEN_CPU_CAPABILITY=default python train.py > other.txt
samebits spread --metric accuracy --against other.txt -- python train.py     # usual
python train.py --mislabel > wrong.txt
samebits spread --metric accuracy --against wrong.txt -- python train.py     # unusual
"""

import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=600)
parser.add_argument("--rate", type=float, default=0.02)
parser.add_argument("--mislabel", action="store_true", help="train with two classes swapped")
options = parser.parse_args()

torch.manual_seed(0)
points = torch.randint(-1000, 1000, (6000, 16)) / 500
teacher = torch.randint(-9, 10, (16, 4))
labels = ((points.abs() * 500).round().long() - 500).matmul(teacher).argmax(1)
taught = torch.tensor([1, 0, 2, 3])[labels] if options.mislabel else labels

model = nn.Sequential(nn.Linear(16, 96), nn.ReLU(), nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, 4))
optimizer = torch.optim.Adam(model.parameters(), lr=options.rate)
for _ in range(options.steps):
    batch = torch.randint(4000, (128,))
    loss = nn.functional.cross_entropy(model(points[batch]), taught[batch])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

right = model(points[4000:]).argmax(1) == labels[4000:]
print(f"final loss {loss.item():.6f}, test accuracy: {right.float().mean().item():.2%}")
