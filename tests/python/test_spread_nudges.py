"""What a nudged run does to real frameworks.

Each script runs once, as the first nudged run, and holds what it gets against what it got before
the start-up package was attached.
"""

import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest
from record_support import KERAS_PYTHON, PYTHON, needs_keras, needs_torch

from samebits import _executable

PACKAGE = Path(_executable.executable()).absolute().parents[1] / "share/samebits/spread/startup"
PRELUDE = f"""
import importlib.util, json, sys
import numpy as np

def attach():
    spec = importlib.util.spec_from_file_location("startup", {str(PACKAGE / "__init__.py")!r})
    module = sys.modules["startup"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.start(".", lambda name, work: name in sys.modules and work())

def units(before, after, bits):
    unit = np.ldexp(1.0, np.frexp(before)[1] - bits)
    return sorted(set(((after - before) / unit).ravel().tolist()) - {{0}})
"""

TORCH = """
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

def layer(dtype=torch.float32):
    torch.manual_seed(0)
    return nn.Linear(16, 16, bias=False).to(dtype), torch.randn(8, 16).to(dtype)

def plain(dtype=torch.float32, through=lambda model, x: model(x)):
    model, x = layer(dtype)
    through(model, x).square().sum().backward()
    return model.weight.grad

def by_hand():
    model, x = layer()
    model(x).square().sum().backward()
    return model.weight

def stepped(dtype):
    model, _ = layer(dtype)
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    for _ in range(3):
        optimizer.step()
    return model.weight

def functional():
    model, x = layer()
    return torch.autograd.grad(model(x).square().sum(), model.weight, create_graph=True)[0]

def transformed():
    model, x = layer()
    gradient = torch.func.grad(lambda w, row: (w @ row).square().sum())
    return torch.func.vmap(gradient, (None, 0))(model.weight.detach(), x)

def sparse():
    torch.manual_seed(0)
    table = nn.Embedding(9, 16, sparse=True)
    table(torch.tensor([1, 5])).square().sum().backward()
    return table.weight.grad.to_dense()

def strided():
    torch.manual_seed(0)
    w = torch.randn(4, 3, 2, 2, dtype=torch.complex64).to(memory_format=torch.channels_last)
    w.requires_grad_().abs().sum().backward()
    return torch.view_as_real(w.grad)

def checkpointed(model, x):
    return checkpoint(model, x.requires_grad_(), use_reentrant=True)

def compiled(model, x):
    return torch.compile(model, backend="aot_eager")(x)

cases = {
    "weights by hand": (by_hand, 24),
    "weights": (lambda: stepped(torch.float32), 24),
    "16-bit weights": (lambda: stepped(torch.bfloat16), 8),
    "float32": (plain, 24),
    "float64": (lambda: plain(torch.float64), 53),
    "bfloat16": (lambda: plain(torch.bfloat16), 8),
    "autocast": (lambda: plain(through=torch.autocast("cpu")(lambda m, x: m(x))).bfloat16(), 8),
    "checkpoint": (lambda: plain(through=checkpointed), 24),
    "compiled": (lambda: plain(through=compiled), 24),
    "autograd.grad": (functional, 24),
    "torch.func": (transformed, 24),
    "sparse": (sparse, 24),
    "complex, channels last": (strided, 24),
}
def results():
    found = {name: case().detach().double().numpy() for name, (case, _) in cases.items()}
    return found, torch.get_rng_state().tolist()

before, generator = results()
attach()
after, nudged_generator = results()
found = {name: units(before[name], after[name], bits) for name, (_, bits) in cases.items()}
found["same generator"] = generator == nudged_generator
found["differentiable"] = functional().requires_grad
print(json.dumps(found))
"""

TENSORFLOW = """
import keras, tensorflow as tf

x = tf.constant(np.random.default_rng(0).normal(size=(8, 16)), tf.float32)

def gradient(w, dtype=tf.float32):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.cast(w, dtype) * tf.cast(x, dtype))
    return tape.gradient(loss, w)

def gathered(w):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.gather(w, [1, 5]) * x[:2])
    return tape.gradient(loss, {"w": w})["w"].values

def fitted(rate):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(16, use_bias=False)])
    model.compile(keras.optimizers.SGD(rate), "mse", jit_compile=rate > 0)
    if rate:
        model.weights[0].assign(tf.zeros((16, 16)))
    model.fit(tf.eye(16)[:8], x, verbose=0)
    return model.weights[0].value

w = tf.Variable(x)
cases = {
    "eager": (lambda: gradient(w), 24),
    "function": (lambda: tf.function(gradient)(w), 24),
    "mixed": (lambda: tf.function(gradient)(w, tf.bfloat16), 8),
    "slices": (lambda: gathered(w), 24),
    "weights of fit": (lambda: fitted(0.0), 24),
    "gradients of fit": (lambda: fitted(1.0), 24),
}
def results():
    return {name: case().numpy().astype(float) for name, (case, _) in cases.items()}

before = results()
attach()
after = results()
print(json.dumps({name: units(before[name], after[name], cases[name][1]) for name in cases}))
"""

RANKS = """
import os, torch
from torch import distributed, nn

class Branches(nn.ModuleList):
    def forward(self, x, rank):
        return self[rank](self[2](x).tanh())

torch.optim.Adam([torch.zeros(1)])  # imports much, so once for both
rank = int(os.fork() == 0)
store = f"file://{os.environ['SAMEBITS_AUDIT']}/store"
distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
torch.manual_seed(rank)
model = Branches(nn.Linear(8, 8) for _ in range(3))
replica = nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)
optimizer = torch.optim.Adam(model.parameters(), 0.1)
scaler = torch.amp.GradScaler("cpu")
for _ in range(5):
    optimizer.zero_grad()
    loss = replica(torch.randn(4, 8), rank).square().mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
weights = nn.utils.parameters_to_vector(model.parameters()).detach()
both = [torch.empty_like(weights) for _ in range(2)]
distributed.all_gather(both, weights)
assert torch.equal(*both)
distributed.barrier()
if rank == 0:
    print(f"loss {loss.item():.4f} checksum {weights.double().sum().item()}")
    assert os.wait()[1] == 0
"""


def moves(python, script, folder):
    done = subprocess.run(
        [python, "-c", PRELUDE + script],
        cwd=folder,
        env={**os.environ, "SAMEBITS_NUDGE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@needs_torch
def test_pytorch_moves_by_one_unit_of_each_format(tmp_path):
    found = moves(PYTHON, TORCH, tmp_path)
    assert found.pop("same generator")
    assert found.pop("differentiable")
    assert found.pop("16-bit weights") == []
    assert found == {name: [-1, 1] for name in found}


@needs_keras
def test_tensorflow_moves_by_one_unit_of_each_format(tmp_path):
    found = moves(KERAS_PYTHON, TENSORFLOW, tmp_path)
    assert found == {name: [-1, 1] for name in found}


@needs_torch
def test_replicas_stay_equal_and_the_loss_is_rank_0s_unscaled(samebits):
    flags = ["--json", "-n", 2, "--metric", "checksum"]
    done = samebits("spread", *flags, "--", PYTHON, "-c", RANKS, env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert len({*result["unnudged"], *result["nudged"]}) == 3
    printed_loss = float(result["printed"].split()[1])
    assert result["last_loss"]["mean"] == pytest.approx(printed_loss, abs=1e-4)


@needs_keras
def test_keras_fit_has_a_spread(samebits):
    script = """
        import keras, numpy as np
        keras.utils.set_random_seed(0)
        x = np.random.normal(size=(256, 8))
        model = keras.Sequential([keras.layers.Dense(32, "tanh"), keras.layers.Dense(1)])
        model.compile(keras.optimizers.Adam(0.3), "mse")
        model.fit(x, np.sin(x[:, 0] * x[:, 1]), batch_size=8, epochs=5)"""
    done = samebits("spread", "--json", "-n", 2, "--", KERAS_PYTHON, "-c", textwrap.dedent(script))
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["repeatable"]
    assert "loss: " in result["printed"]
    assert result["last_loss"]["deviation"] > 0
