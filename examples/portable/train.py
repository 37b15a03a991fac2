"""Trains a small model on handwritten digits, and prints a hash of its weights.

    samebits portable -- python train.py mlp cnn transformer

It knows nothing of samebits. Run it with and without, on two machines or under
ATEN_CPU_CAPABILITY=default.
"""

import argparse
import hashlib
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

DIGITS = Path(__file__).parents[2] / "suites/data/digits.csv"
TRAINED = 288  # of 384


def mlp():
    return nn.Sequential(
        *(nn.Linear(64, 300), nn.ReLU(), nn.Dropout(0.2)),
        *(nn.Linear(300, 128), nn.Tanh(), nn.Dropout(0.2), nn.Linear(128, 10)),
    )


def cnn():
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)),
        *(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.GroupNorm(4, 32), nn.SiLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(128, 10)),
    )


class Transformer(nn.Module):
    """Each row of an image is a token."""

    def __init__(self, width=48):
        super().__init__()
        self.rows = nn.Linear(8, width)
        self.places = nn.Embedding(8, width)
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, 0.1, "gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(width, 10)

    def forward(self, images):
        tokens = self.rows(images.view(-1, 8, 8)) + self.places(
            torch.arange(8, device=images.device)
        )
        return self.head(self.encoder(tokens).mean(1))


MODELS = {"mlp": mlp, "cnn": cnn, "transformer": Transformer}


def batches_of(loader):
    while True:
        yield from loader


def train(name, seed, options):
    rows = torch.tensor([list(map(int, line.split(","))) for line in DIGITS.read_text().split()])
    images, labels = (rows[:, :64] / 8).to(options.device), rows[:, 64].to(options.device)
    torch.manual_seed(seed)
    model = MODELS[name]().to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    loader = DataLoader(TensorDataset(images[:TRAINED], labels[:TRAINED]), 32, shuffle=True)
    for _, (x, y) in zip(range(options.steps), batches_of(loader), strict=False):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    with torch.no_grad():
        scores = model.eval()(images[TRAINED:])
    loss = F.cross_entropy(scores, labels[TRAINED:]).item()
    accuracy = (scores.argmax(1) == labels[TRAINED:]).float().mean().item()
    ending = hashlib.sha256()
    for tensor in model.state_dict().values():
        ending.update(bytes(tensor.cpu().flatten().view(torch.uint8).tolist()))
    print(f"{name}: loss {loss:.4f}, accuracy {accuracy:.1%}, weights {ending.hexdigest()[:16]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", choices=MODELS, nargs="+")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    for name in options.models:
        for seed in range(options.seeds):
            train(name, seed, options)


if __name__ == "__main__":
    main()
