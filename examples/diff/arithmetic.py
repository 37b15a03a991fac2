"""One script at another instruction set, thread count or BLAS, perhaps with a faulty kernel.

    samebits record -o a.trace -- python arithmetic.py
    ATEN_CPU_CAPABILITY=default samebits record -o b.trace -- python arithmetic.py
    samebits diff a.trace b.trace        (rounding; the fix is the variables that it prints)

OMP_NUM_THREADS=1, MKL_CBWR=COMPATIBLE and another build of PyTorch give `rounding` too.

    ATEN_CPU_CAPABILITY=default samebits record -o b.trace -- python arithmetic.py --faulty-kernel
    samebits diff a.trace b.trace        (bug, in the backward pass, long after the first rounding)
"""

import argparse
import warnings

import torch
from torch import nn


def plant_fault():
    """Stands in for a machine whose kernel mishandles the last element of each row."""

    def tanh_backward(grad_output, output):
        result = grad_output * (1 - output * output)
        result[..., -1] = grad_output[..., -1]
        return result

    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl("tanh_backward", tanh_backward, "CPU")
    return library


def train():
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(64, 96), nn.Tanh(), nn.Dropout(0.1), nn.LayerNorm(96), nn.Linear(96, 64)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for step in range(1, 6):
        # Enough terms for PyTorch to divide the loss's sum among its threads.
        x = torch.randn(1024, 64)
        loss = nn.functional.mse_loss(model(x), x.flip(1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.9f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faulty-kernel", action="store_true")
    # The kernel stays registered while this lives.
    planted = plant_fault() if parser.parse_args().faulty_kernel else None
    train()
