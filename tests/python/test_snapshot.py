"""samebits.snapshot, with no framework, with NumPy and with PyTorch."""

import sys
from pathlib import Path

import pytest
from record_support import PYTHON, diff, needs_torch, record_script, roots

import samebits as package

ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2] / "python")}

# Adam by hand on lists. Its arguments are the first and last step, and what the resume loses.
PLAIN = """
    import pickle, random, sys
    import samebits

    first, last, *lost = int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]
    data = random.Random(0)
    state = {"w": [data.gauss(0, 1) for _ in range(40)], "m": [0.0] * 40, "v": [0.0] * 40, "t": 0}
    state["rng"] = random.Random(1).getstate()
    if first:
        saved = pickle.load(open("checkpoint", "rb"))
        state.update((name, value) for name, value in saved.items() if name not in lost)
    w, m, v, t = (state[name] for name in "wmvt")
    rng = random.Random()
    rng.setstate(state["rng"])
    for step in range(first, last):
        x = [random.Random(step * 40 + i).gauss(3, 1) for i in range(40)]
        t += 1
        lr = 0.05 * min(t / 30, 1) * (1 + 2**-50 * ("nudge" in lost))
        for i in range(40):
            g = (w[i] - x[i]) * (rng.random() > 0.3)
            m[i] += 0.1 * (g - m[i])
            v[i] += 0.001 * (g * g - v[i])
            w[i] -= lr * m[i] / (1 - 0.9**t) / ((v[i] / (1 - 0.999**t)) ** 0.5 + 1e-8)
        samebits.snapshot(t, w=w, adam={"m": m, "v": v, "lr": lr}, x=x, rng=rng)
        if step == 19:
            state = {"w": w, "m": m, "v": v, "t": t, "rng": rng.getstate()}
            pickle.dump(state, open("checkpoint", "wb"))
"""
SLOTS, SCHEDULE, SEED = [("state", c) for c in ("optimizer-state", "schedule", "rng-state")]


def record(samebits, trace, text, *arguments, python=sys.executable):
    return record_script(samebits, trace, text, *arguments, python=python, env=ENVIRONMENT)


def test_it_does_nothing_outside_a_recording():
    assert package.snapshot("no step", anything=object()) is None
    assert "_samebits_startup" not in sys.modules


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        ([], []),
        (["m", "v"], [SLOTS]),
        (["t"], [SCHEDULE]),
        (["rng"], [SEED]),
        (["w"], [("state", "parameters")]),
        (["m", "v", "t", "rng"], [SLOTS, SCHEDULE, SEED]),
        (["nudge"], [("unproven", None)]),
    ],
)
def test_a_resume_with_no_framework(samebits, tmp_path, lost, expected):
    record(samebits, tmp_path / "a", PLAIN, 0, 26)
    record(samebits, tmp_path / "b", PLAIN, 20, 26, *lost)
    outcome = diff(samebits, "a", "b")
    assert roots(outcome) == expected
    assert outcome["compared"][0]["first_steps"] == [21, 1]


@pytest.mark.parametrize(
    ("lost", "expected"),
    [([], []), (["m", "v"], [SLOTS]), (["rng"], [SEED]), (["t"], [SCHEDULE])],
)
def test_a_resume_after_the_other_run_has_ended(samebits, tmp_path, lost, expected):
    record(samebits, tmp_path / "a", PLAIN, 0, 20)
    record(samebits, tmp_path / "b", PLAIN, 20, 26, *lost)
    outcome = diff(samebits, "a", "b")
    assert roots(outcome) == expected
    assert any("first snapshot" in text for text in outcome["unread"])


def test_the_commands_arguments_stay_whole(samebits, tmp_path):
    script = "import sys, samebits; samebits.snapshot(1, w=[1.0]); print(sys.argv[1:])"
    assert record(samebits, tmp_path / "a", script, "[64,32]", "[]").stdout == "['[64,32]', '[]']\n"


def test_bad_arguments_are_named_and_leave_no_step(samebits, tmp_path):
    script = """
        import samebits

        loop = []
        loop.append(loop)
        nested = {"w": [1.0], "f": {"g": print}}
        for step, tensors in [(1.5, {}), ("1", {}), (1, nested), (1, {"l": loop})]:
            try:
                samebits.snapshot(step, **tensors)
            except TypeError as error:
                print(error)
        samebits.snapshot(1, w=[1.0], seed=2**100, name="run", nothing=None)
    """
    lines = record(samebits, tmp_path / "a", script).stdout.splitlines()
    assert "whole number, not 1.5" in lines[0]
    assert "whole number, not '1'" in lines[1]
    assert "'f/g' is a builtin_function_or_method" in lines[2]
    assert "'l' holds itself" in lines[3]
    assert diff(samebits, "a", "a")["compared"][0]["steps"] == 1


@needs_torch
def test_it_does_not_double_the_steps_of_a_hooked_optimizer(samebits, tmp_path):
    script = """
        import sys, torch, samebits

        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
        optimizer = torch.optim.Adam(model.parameters())
        samebits.snapshot(0, model=model)
        for step in range(1, 6):
            loss = model(torch.randn(8, 4)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            samebits.snapshot(
                torch.tensor(step), model=model, optimizer=optimizer, loss=loss,
                rng=torch.default_generator, table=torch.ones(3, dtype=torch.bfloat16),
            )
    """
    for trace in "ab":
        record(samebits, tmp_path / trace, script, python=PYTHON)
    outcome = diff(samebits, "a", "b")
    assert (outcome["verdict"], outcome["unread"]) == ("identical", [])
    assert outcome["compared"][0]["steps"] == 5


def test_arrays_of_any_type_and_layout(samebits, tmp_path):
    pytest.importorskip("numpy")
    script = """
        import sys, numpy as np, samebits

        w = np.arange(12.0).reshape(3, 4)
        labels = np.array(["cat", "dog"] if sys.argv[1] == "A" else ["dog", "cat"])
        for step in np.arange(3):
            samebits.snapshot(
                step, w=w if sys.argv[1] == "A" else np.asfortranarray(w).astype(">f8"),
                lr=np.float32(0.1), x=np.arange(2, dtype="uint32"), z=np.array([1j]), mask=w > 3,
                rng=np.random.default_rng(0), labels=labels if step == 2 else None,
            )
    """
    for trace in "ab":
        record(samebits, tmp_path / trace, script, trace.upper())
    outcome = diff(samebits, "a", "b")
    assert (roots(outcome), outcome["unread"]) == ([("state", "data")], [])
    assert (outcome["differences"][0]["tensor"], outcome["differences"][0]["step"]) == ("labels", 3)
