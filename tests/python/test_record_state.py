"""State that is recorded from other kinds of PyTorch program, which run as they would without."""

import subprocess
import textwrap

import pytest
from record_support import PYTHON, answer, diff, in_folder, needs_torch, record_script, roots

pytestmark = needs_torch

UNUSUAL = """
    import copy, gc, pickle, random, weakref
    import numpy as np, torch
    from torch import nn
    from torch.optim import lr_scheduler

    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    x = torch.randn(8, 4)

    def net():
        return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(0.1))

    def train(model, optimizer, step=None):
        def closure():
            optimizer.zero_grad()
            loss = (model(x) - x).square().mean()
            loss.backward()
            return loss
        closure()
        (step or optimizer.step)(*[closure] * isinstance(optimizer, torch.optim.LBFGS))
        print([p.tolist() for p in model.parameters()], torch.rand(1).item())

    class Wrapped(torch.optim.Optimizer):
        def __init__(self, inner):
            super().__init__(inner.param_groups, {})
            self.inner = inner
        def step(self):
            self.inner.step()
            self.state[self.param_groups[0]["params"][0]]["odd"] = object()

    model = net().eval()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=2)
    train(model, optimizer)
    try:
        optimizer.step(lambda: 1 / 0)
    except ZeroDivisionError:
        pass
    for model in nn.LazyLinear(4), torch.jit.script(net()), torch.compile(net(), backend="eager"):
        train(model, torch.optim.Adam(model.parameters()))
    model = net()
    train(model, Wrapped(torch.optim.Adam(model.parameters())))
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    train(model, optimizer, torch.compile(optimizer.step, backend="eager"))

    scheduler = lr_scheduler.StepLR(optimizer, 1)
    own = torch.Generator(), np.random.default_rng(1), np.random.RandomState(1), random.Random(1)
    everything = model, optimizer, scheduler, own, random.random, np.random.rand
    print(len(pickle.dumps(everything[2:4])), [type(one) for one in own])
    model, optimizer, scheduler, own, *_ = copy.deepcopy(pickle.loads(pickle.dumps(everything)))
    train(model, optimizer)
    print(own[1].random(), own[2].rand(), own[3].random(), random.random(), np.random.rand())

    scaler = torch.amp.GradScaler("cpu")
    scaler.scale(model(x).sum() * 1e38).backward()
    scaler.step(optimizer)  # which it skips
    scaler.update()
    references = [weakref.ref(one) for one in (model, optimizer, scheduler)]
    del model, optimizer, scheduler
    gc.collect()
    print([reference() for reference in references])
"""

# Two optimizers, an averaged copy, clipping after the step, a hand-written rate, NumPy's batches.
ADVERSARIES = """
    import copy, sys
    import numpy as np, torch
    from torch import nn

    def train(epochs, saved=None, lost=()):
        torch.manual_seed(0)
        picker = np.random.default_rng(0)
        data = torch.randn(64, 4)
        maker, critic = nn.Linear(2, 4), nn.Linear(4, 1)
        average = copy.deepcopy(maker)
        of_maker = torch.optim.Adam(maker.parameters())
        of_critic = torch.optim.RMSprop(critic.parameters())
        parts = dict(m=maker, c=critic, average=average, moments=of_maker, o=of_critic)
        if saved:
            for name in parts.keys() - lost:
                parts[name].load_state_dict(saved[name])
            if "picker" not in lost:
                picker.bit_generator.state = saved["picker"]
        for epoch in epochs:
            torch.manual_seed(epoch)
            for group in of_critic.param_groups:
                group["lr"] = 0.1 / (1 + epoch - epochs[0] * ("rate" in lost))
            for _ in range(2):
                made = maker(torch.randn(8, 2))
                of_critic.zero_grad()
                (critic(made.detach()) - critic(data[picker.integers(0, 64, 8)])).mean().backward()
                of_critic.step()
                critic.weight.data.clamp_(-0.3, 0.3)
                of_maker.zero_grad()
                (-critic(made)).mean().backward()
                of_maker.step()
                for kept, new in zip(average.parameters(), maker.parameters()):
                    kept.data.lerp_(new.data, 0.1)
        states = {name: part.state_dict() for name, part in parts.items()}
        return {**states, "picker": picker.bit_generator.state}

    if sys.argv[1] == "--whole":
        train(range(4))
    elif sys.argv[1] == "--first":
        torch.save(train(range(2)), "half.pt")
    else:
        saved = train(range(2)) if sys.argv[1] == "--twice" else torch.load("half.pt")
        train(range(2, 4), saved, set(sys.argv[2:]))
"""


def test_unusual_programs_give_the_same_bits_and_each_step_counts_once(samebits, tmp_path):
    done = record_script(samebits, tmp_path / "trace", UNUSUAL)
    plain = subprocess.run([PYTHON, tmp_path / "train.py"], capture_output=True, text=True)
    assert (plain.returncode, plain.stdout) == (0, done.stdout)
    assert done.stdout.endswith("[None, None, None]\n")
    outcome = diff(samebits, "trace", "trace")
    assert outcome["compared"][0]["steps"] == 8
    unread = [text for text in outcome["unread"] if text.startswith("state")]
    assert {text.partition(": ")[2] for text in unread} == {"0.weight/odd (object)"}


@pytest.fixture(scope="module")
def adversaries(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adversaries")
    samebits = in_folder(run_samebits, folder)
    for trace in "whole", "first", "sound", "twice":
        record_script(samebits, folder / trace, ADVERSARIES, f"--{trace}")
    lost = "average", "moments", "picker", "rate"
    record_script(samebits, folder / "spoilt", ADVERSARIES, "--spoilt", *lost)
    return samebits


@pytest.mark.parametrize("pair", [("whole", "sound"), ("first", "sound"), ("whole", "twice")])
def test_a_sound_resume_of_two_optimizers_is_identical(adversaries, pair):
    assert answer(diff(adversaries, *pair)) == ("identical", None)


@pytest.mark.parametrize("earlier", ["whole", "first"])
def test_each_lost_part_is_named_after_its_variable(adversaries, earlier):
    outcome = diff(adversaries, earlier, "spoilt")
    found = {difference["cause"]: difference for difference in outcome["differences"]}
    assert len(roots(outcome)) == len(found)
    assert {cause: difference["tensor"] for cause, difference in found.items()} == {
        "optimizer-state": "maker/weight/step",
        "parameters": "average/weight",
        "rng-state": "numpy picker",
        "schedule": "lr",
    }
    lines = textwrap.dedent(ADVERSARIES).splitlines()
    assert 'group["lr"] =' in lines[found["schedule"]["line"] - 1]


ASSIGNED = """
    import sys, types, torch
    from numpy.random import default_rng as make

    def train(seed):
        torch.manual_seed(0)
        box = types.SimpleNamespace()
        left, right = make(seed), make(seed + 1)
        box.first, box.second, third = make(seed + 2), make(seed + 3), make(seed + 4)
        chosen = make(seed + 5) if seed else None
        listed = [make(seed + 6 + i) for i in range(1)]
        model = torch.nn.Linear(7, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        generators = left, right, box.first, box.second, third, chosen, listed[0]
        model(torch.tensor([one.random() for one in generators])).sum().backward()
        optimizer.step()

    train(int(sys.argv[1]))
"""


def test_generators_take_their_names_from_any_kind_of_assignment(samebits, tmp_path):
    for seed in "10", "20":
        record_script(samebits, tmp_path / f"{seed}.trace", ASSIGNED, seed)
    named = {
        name
        for difference in diff(samebits, "10.trace", "20.trace")["differences"]
        for name in [difference["tensor"], *difference["more_tensors"]]
    }
    variables = "left", "right", "first", "second", "third", "chosen", "listed"
    assert named == {f"numpy {variable}" for variable in variables}
