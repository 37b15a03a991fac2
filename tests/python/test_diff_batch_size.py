"""A checkpoint that is resumed at a larger batch size."""

import pytest
from record_support import (
    EXAMPLES,
    answer,
    diff,
    in_folder,
    needs_torch,
    record_example,
    record_script,
    roots,
)

pytestmark = needs_torch

UNJUDGED = ("--judge", "none")
SCHEDULED = """
    import sys, torch
    batch, steps, count = map(int, sys.argv[1:])
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda s: 1 / (1 + s * batch / 100))
    if count:
        saved = torch.load("saved.pt")
        model.load_state_dict(saved[0])
        optimizer.load_state_dict(saved[1])
        scheduler.last_epoch = count
        optimizer.param_groups[0]["lr"] = 0.01 * scheduler.lr_lambdas[0](count)
    for step in range(steps):
        optimizer.zero_grad()
        model(torch.full((batch, 4), float(step))).square().mean().backward()
        optimizer.step()
        scheduler.step()
        if step == 40:
            torch.save([model.state_dict(), optimizer.state_dict()], "saved.pt")
"""


@pytest.fixture(scope="module")
def moved(run_samebits, tmp_path_factory):
    samebits = in_folder(run_samebits, tmp_path_factory.mktemp("moved"))
    for trace, *arguments in (["a"], ["kept", "--resume"], ["fixed", "--resume", "--fixed"]):
        record_example(samebits, trace, "batch_size.py", *arguments, flags=UNJUDGED)
    return samebits


@pytest.mark.parametrize("traces", [("a", "kept"), ("kept", "a")])
def test_a_kept_step_count_is_lined_up_by_samples(moved, traces):
    outcome = diff(moved, *traces)
    assert roots(outcome) == [("state", "schedule"), ("state", "data")]
    assert (answer(outcome), outcome["status"]) == (("state", "schedule"), 1)
    root = outcome["differences"][0]
    assert "501 steps of 10 are 5,010 samples, so step 50 at batch 100" in root["detail"]
    assert root["figures"]["repeated"] == "10"
    assert float(root["figures"]["rate"]) == 0.1 * 0.5**0.5
    assert '["lr"] =' in (EXAMPLES / "batch_size.py").read_text().splitlines()[root["line"] - 1]


def test_at_the_advised_step_only_the_data_differs(moved):
    assert roots(diff(moved, "a", "fixed")) == [("state", "data")]


def test_a_schedulers_count_is_moved_from_the_middle_of_a_run(run_samebits, tmp_path):
    samebits = in_folder(run_samebits, tmp_path)
    for trace, *arguments in (["a", 4, 60, 0], ["kept", 16, 3, 41], ["fixed", 16, 3, 10]):
        record_script(samebits, tmp_path / trace, SCHEDULED, *map(str, arguments), flags=UNJUDGED)
    root = diff(samebits, "a", "kept")["differences"][0]
    assert "keeps the step count at 41: 41 steps of 4 are 164 samples, so step 10" in root["detail"]
    assert roots(diff(samebits, "a", "fixed")) == [("state", "data")]
