"""Recording PyTorch's calls changes nothing, and two runs of one script agree call by call."""

import json
import subprocess
import textwrap

import pytest
from record_support import PYTHON, answer, diff, in_folder, needs_torch, record, record_script
from test_hook_unchanged import PROGRAM

pytestmark = needs_torch

MODELS = """
import os, torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(8, 5, 2, dropout=0.2), nn.GRU(5, 5, bias=False)
    def forward(self, x):
        packed = nn.utils.rnn.pack_padded_sequence(self.lstm(x)[0], [2, 4, 3], enforce_sorted=False)
        scores = nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0])[0].log_softmax(2)
        return F.ctc_loss(scores, torch.ones(3, 1, dtype=torch.long), [2, 4, 3], [1, 1, 1])

class Checkpointed(nn.Sequential):
    def forward(self, x):
        x = checkpoint(self[1], self[0](x), use_reentrant=True)
        return checkpoint(self[2], x, use_reentrant=False)

class Filled(nn.Linear):
    def forward(self, x):
        rows = torch.empty(len(x) + 1, 3, 8)
        for i, row in enumerate(x):
            rows[i] = super().forward(row)
        scores = torch.baddbmm(torch.empty(4, 3, 3), rows[:-1], x.transpose(1, 2), beta=0)
        return F.logsigmoid(F.rrelu(scores))

class Bags(nn.EmbeddingBag):
    def forward(self, x):
        return super().forward(x[0].argsort())

class Wide(nn.Linear):
    def forward(self, x):
        return super().forward(x.repeat(8, 1, 64))

def attention():
    return nn.TransformerEncoderLayer(8, 2, 16)

def train(model, kind=torch.optim.Adam, autocast=False):
    optimizer = kind(model.parameters(), lr=0.01)
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            loss = model(torch.randn(4, 3, 8)).float().square().mean()
        loss.backward()
        optimizer.step()

torch.manual_seed(0)
train(Recurrent())
train(attention())
train(attention(), autocast=True)
train(nn.Sequential(nn.Conv1d(3, 4, 3), nn.BatchNorm1d(4), nn.MaxPool1d(2)), torch.optim.RMSprop)
train(Checkpointed(nn.Linear(8, 8), attention(), attention()))
train(Filled(8, 8))
train(Bags(8, 4, sparse=True), torch.optim.SGD)
train(Wide(512, 300))
if os.fork() == 0:
    train(nn.Linear(8, 2))
    os._exit(0)
os.wait()
train(torch.compile(nn.Linear(8, 2), backend="aot_eager"))
"""


@pytest.fixture(scope="module")
def twice(run_samebits, tmp_path_factory):
    """glibc fills new memory with a byte of its own in each run, which no hash may show."""
    folder = tmp_path_factory.mktemp("twice")
    samebits = in_folder(run_samebits, folder)
    summaries = []
    for side, byte in (("a", 85), ("b", 190)):
        env = {"MALLOC_PERTURB_": byte, "OMP_NUM_THREADS": 1}
        flags = "--json", "--judge", "none"
        done = record_script(samebits, folder / side, MODELS, flags=flags, env=env)
        summaries.append(json.loads(done.stdout))
    return summaries[0], diff(samebits, "a", "b")


def test_two_runs_agree_in_every_call(twice):
    summary, outcome = twice
    assert outcome["differences"] == []
    assert outcome["apart"] == []
    assert sum(part["calls"] for part in outcome["compared"]) == summary["calls"] > 2000


def test_a_fork_is_recorded(twice):
    assert sorted(part["steps"] for part in twice[1]["compared"]) == [3, 27]


def test_what_was_not_seen_is_named(twice):
    unread = " ".join(twice[1]["unread"])
    assert "torch.compile" in unread
    assert "sparse tensors" in unread
    assert "could not be" not in unread


def test_recording_changes_nothing(samebits, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    flags = "--json", "--judge", "all"
    done = record(samebits, "trace", PYTHON, "program.py", "recorded.json", flags=flags)
    subprocess.run([PYTHON, "program.py", "plain.json"], cwd=tmp_path, check=True)
    plain, recorded = (
        json.loads((tmp_path / f"{n}.json").read_text()) for n in ("plain", "recorded")
    )
    assert recorded == plain
    summary = json.loads(done.stdout)
    assert summary["judged_calls"] == summary["calls"] > 500


def compared(samebits, tmp_path, script):
    """The script's argument is 0 in one run and 1 in the other."""
    script = "import sys, torch\nB = int(sys.argv[1])\ntorch.manual_seed(0)\n" + textwrap.dedent(
        script
    )
    for side in "01":
        record_script(samebits, tmp_path / f"{side}.trace", script, side, flags=("--judge", "none"))
    return diff(samebits, "0.trace", "1.trace")


def test_a_loop_without_an_optimizer_has_steps_and_batches(samebits, tmp_path):
    script = """
        weights = torch.randn(8, 2, requires_grad=True)
        data = torch.randn(6, 5, 8)
        alias = data.numpy()
        for step in range(5):
            alias[3, 0, 0] += B * (step == 3)
            (data[step] @ weights).square().sum().backward()
            with torch.no_grad():
                weights -= 0.01 * weights.grad
            weights.grad = None
    """
    outcome = compared(samebits, tmp_path, script)
    assert answer(outcome) == ("state", "data")
    [found] = outcome["differences"]
    assert (found["step"], found["tensor"], found["line"]) == (4, "batch[0]", 10)
    assert outcome["compared"][0]["steps"] == 5


def test_samples_add_up_over_accumulation_but_not_over_evaluation(samebits, tmp_path):
    script = """
        model = torch.nn.Linear(8, 2)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        data = torch.randn(20, 7, 8)
        model(data)
        for part in data[: 12 + 3 * B].chunk(3):
            model(part).sum().backward()
        optimizer.step()
    """
    [found] = compared(samebits, tmp_path, script)["differences"]
    assert "12 samples, and B's 15" in found["detail"]
