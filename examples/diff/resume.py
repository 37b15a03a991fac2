"""Trains for four epochs, at once or in two halves. Each --lose spoils the resume in one way.

    samebits record -o whole.trace -- python resume.py
    samebits record -o first.trace -- python resume.py --save half.pt
    samebits record -o second.trace -- python resume.py --resume half.pt --lose moments
    samebits diff whole.trace second.trace
    samebits diff first.trace second.trace    # the same answer, though these share no step

moments             state, optimizer-state
dropout-generator   state, rng-state
shuffle-generator   state, rng-state
scheduler           state, schedule
scheduler-step      state, schedule: it is one step off
statistics          state, parameters: those of batch norm

The fix is to lose nothing, which gives `identical`.
"""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

LOSSES = [
    "moments",
    "dropout-generator",
    "shuffle-generator",
    "scheduler",
    "scheduler-step",
    "statistics",
]
parser = argparse.ArgumentParser()
parser.add_argument("--save", help="stop after two epochs, and write this checkpoint")
parser.add_argument("--resume", help="go on from this checkpoint")
parser.add_argument("--lose", action="append", default=[], choices=LOSSES)
args = parser.parse_args()

torch.manual_seed(0)
inputs = torch.randint(-8, 8, (48, 8)) / 4
data = TensorDataset(inputs, (inputs.sum(1) > 0).long())
shuffler = torch.Generator().manual_seed(1)
loader = DataLoader(data, batch_size=16, shuffle=True, generator=shuffler)
model = nn.Sequential(
    nn.Linear(8, 32), nn.BatchNorm1d(32), nn.GELU(), nn.Dropout(0.2), nn.Linear(32, 2)
)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / 10))
first_epoch = 0

if args.resume:
    saved = torch.load(args.resume)
    first_epoch = saved["epochs"]
    if "statistics" in args.lose:
        saved["model"] = {name: saved["model"][name] for name, _ in model.named_parameters()}
    model.load_state_dict(saved["model"], strict=False)
    if "moments" not in args.lose:
        optimizer.load_state_dict(saved["optimizer"])
    if "scheduler" not in args.lose:
        scheduler.load_state_dict(saved["scheduler"])
    if "scheduler-step" in args.lose:
        scheduler.step()
    if "dropout-generator" not in args.lose:
        torch.set_rng_state(saved["generator"])
    if "shuffle-generator" not in args.lose:
        shuffler.set_state(saved["shuffler"])

epochs = 2 if args.save else 4
for epoch in range(first_epoch, epochs):
    for batch, labels in loader:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(batch), labels)
        loss.backward()
        optimizer.step()
        scheduler.step()
    print(f"epoch {epoch}: loss {loss.item():.6f}")

if args.save:
    checkpoint = {
        "epochs": epochs,
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "scheduler": scheduler.state_dict(),
        "generator": torch.get_rng_state(),
        "shuffler": shuffler.get_state(),
    }
    torch.save(checkpoint, args.save)
