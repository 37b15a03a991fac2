"""An audited run has the bits, random streams and autograd state of a plain one."""

import json
import subprocess

import pytest
from audit_support import PYTHON, needs_torch
from hook_support import audit_program

pytestmark = needs_torch

RUNS = [
    f"{model} {mode}" for model in ("mlp", "cnn", "transformer") for mode in ("float32", "autocast")
]
PROGRAM = """
import hashlib, json, random, sys, warnings
import torch
from torch import nn

def digest(*tensors):
    data = [t.detach().contiguous().flatten().view(torch.uint8).tolist() for t in tensors]
    return hashlib.sha256(repr(data).encode()).hexdigest()

MODELS = {
    "mlp": lambda: [nn.Flatten(), nn.Linear(32, 16), nn.GELU(), nn.Dropout(), nn.Linear(16, 3)],
    "cnn": lambda: [
        nn.Unflatten(1, (1, 4)), nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(True),
        nn.MaxPool2d(2), nn.Dropout2d(), nn.Flatten(), nn.Linear(16, 3)],
    "transformer": lambda: [
        nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), nn.Flatten(), nn.Linear(32, 3)],
}

def train(name, autocast):
    torch.manual_seed(1)
    model = nn.Sequential(*MODELS[name]())
    data = torch.utils.data.TensorDataset(torch.randn(8, 4, 8), torch.randint(3, (8,)))
    optimizer = torch.optim.AdamW(model.parameters())
    for x, y in torch.utils.data.DataLoader(data, batch_size=4, shuffle=True):
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            loss = nn.functional.cross_entropy(model(x + torch.randn_like(x)), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
    return {
        "weights": digest(*model.state_dict().values()),
        "generator": digest(torch.get_rng_state()),
        "versions": [tensor._version for tensor in model.state_dict().values()],
        "sequence": loss.grad_fn._sequence_nr(),
    }

random.seed(1)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    state = {
        f"{name} {mode}": train(name, mode == "autocast")
        for name in MODELS for mode in ("float32", "autocast")
    }
    torch.ones(1).std()
    torch.add(torch.ones(3), 1, out=torch.empty(2))
    torch.native_dropout(torch.ones(64), 0.5, True), torch.randperm(9), torch.rand(5)
    torch.set_flush_denormal(True)
    flushed = torch.full((9, 9), 1e-20).mm(torch.full((9, 9), 1e-20))
    flushing = sys.float_info.min / 2 == 0
state["rest"] = {
    "warnings": [str(warning.message) for warning in caught],
    "flushed": [digest(flushed), flushing],
    "draws": [digest(torch.get_rng_state()), random.random()],
}
json.dump(state, open(sys.argv[1], "w"))
"""


@pytest.fixture(scope="module")
def runs(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unchanged")
    audited = audit_program(run_samebits, folder, PROGRAM, "audited.json")
    assert audited.status in (0, 1), audited.errors  # some versions convolve bfloat16 badly
    subprocess.run([PYTHON, "program.py", "plain.json"], cwd=folder, check=True)
    states = [json.loads((folder / f"{name}.json").read_text()) for name in ("plain", "audited")]
    return *states, audited


@pytest.mark.parametrize("run", RUNS)
def test_training_ends_in_the_same_state(runs, run):
    plain, audited, _ = runs
    assert audited[run] == plain[run]


def test_warnings_flushing_and_later_draws_are_the_same(runs):
    plain, audited, _ = runs
    assert len(plain["rest"]["warnings"]) >= 2
    assert audited["rest"] == plain["rest"]


def test_all_of_that_was_seen(runs):
    audit = runs[2]
    judged = {call["operation"] for call in audit.calls}
    assert {"aten::addmm", "aten::convolution_backward", "aten::native_layer_norm"} <= judged
    assert audit.summary["unseen"] == []


def test_flushing_that_the_program_asked_for_is_requested(runs):
    last = [call for call in runs[2].calls if call["operation"] == "aten::mm"][-1]
    assert (last["cause"], last["requested"]) == ("flush-to-zero", True)
