"""Small trainings for bench/spread.py and bench/float64.py, which start this file as a program.

Weights, data and batches come from integers, so every setting starts from the same bits.
"""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

FEATURES, CLASSES, TRAINED, TESTED, BATCH = 64, 4, 4000, 2000, 32


def mlp() -> Any:
    return nn.Sequential(
        nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, CLASSES)
    )


def cnn() -> Any:
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)),
        *(nn.Conv2d(1, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(72, 32), nn.ReLU(), nn.Linear(32, CLASSES)),
    )


def transformer() -> Any:
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Unflatten(1, (4, 16)), layer, nn.Flatten(), nn.Linear(64, CLASSES))


MODELS: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {
    "linear": (lambda: nn.Linear(FEATURES, CLASSES), lambda w: torch.optim.SGD(w, 0.1)),
    "mlp": (mlp, lambda w: torch.optim.Adam(w, 0.01)),
    "cnn": (cnn, lambda w: torch.optim.SGD(w, 0.02, momentum=0.9)),
    "transformer": (transformer, lambda w: torch.optim.AdamW(w, 0.01)),
}


def training(name: str, seed: int, dtype: Any, steps: int) -> Iterator[tuple[Any, Any]]:
    """Gives the model and the held-out samples after each step."""
    generator = torch.Generator().manual_seed(seed)

    def integers(*shape: int) -> Any:
        return torch.randint(-1024, 1025, shape, generator=generator)

    whole = integers(TRAINED + TESTED, FEATURES)
    scores = whole[:, :32] @ integers(32, CLASSES)
    labels = (scores + 2 * (whole[:, :8].abs() - 512) @ integers(8, CLASSES)).argmax(1)
    points = whole.to(dtype) / 512
    build, optimize = MODELS[name]
    model = build().to(dtype)
    for label, weight in model.named_parameters():
        if weight.dim() > 1:
            scale = 1024 * 2 ** round(math.log2(weight[0].numel()) / 2)
            weight.data.copy_(integers(*weight.shape) / scale)
        elif label.endswith("bias"):
            weight.data.zero_()
    optimizer = optimize(model.parameters())
    for _ in range(steps):
        batch = torch.randint(TRAINED, (BATCH,), generator=generator)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(points[batch]), labels[batch]).backward()
        optimizer.step()
        yield model, (points[TRAINED:], labels[TRAINED:])


def print_results(name: str, steps: int) -> None:
    *_, (model, (points, labels)) = training(name, 0, torch.float32, steps)
    scores = model.eval()(points)
    print(f"{name} loss: {nn.functional.cross_entropy(scores, labels).item():.9g}")
    print(f"{name} accuracy: {(scores.argmax(1) == labels).sum().item() / TESTED:.2%}")


def weights_by_step(name: str, seed: int, dtype: Any, steps: int, every: int) -> dict[str, Any]:
    kept, ends = [], []
    for step, (model, _) in enumerate(training(name, seed, dtype, steps), 1):
        ends.append(time.thread_time())
        if step % every == 0:
            kept.append(nn.utils.parameters_to_vector(model.parameters()).detach())
    return {"weights": torch.stack(kept), "seconds": (ends[-1] - ends[0]) / (steps - 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", choices=MODELS, nargs="+")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--save", help="the weights' course in both formats, in place of results")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--every", type=int, default=10)
    options = parser.parse_args()
    if not options.save:
        for name in options.models:
            print_results(name, options.steps)
        return
    courses = {
        (name, form, seed): weights_by_step(
            name, seed, getattr(torch, form), options.steps, options.every
        )
        for name in options.models
        for seed in range(options.seeds)
        for form in ("float32", "float64")
    }
    torch.save(courses, options.save)


if __name__ == "__main__":
    main()
