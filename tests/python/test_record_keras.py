"""`record` and `diff` on real TensorFlow."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from record_support import EXAMPLES, KERAS_PYTHON, answer, diff, in_folder, needs_keras, roots

pytestmark = needs_keras

HERE = Path(__file__).parent
ENVIRONMENT = {"PYTHONPATH": str(HERE.parents[1] / "python"), "TF_CPP_MIN_LOG_LEVEL": "3"}
SLOTS, SCHEDULE, SEED = [("state", c) for c in ("optimizer-state", "schedule", "rng-state")]
DATA, UNPROVEN = ("state", "data"), ("unproven", None)

# The roots of each pair in keras_scenarios.py.
SCENARIOS = {
    "fit_loses_slots": [SLOTS],
    "fit_loses_count": [SCHEDULE],
    "saved_model_loses_seed": [SEED],
    "function_loses_slots": [SLOTS],
    "function_loses_count": [SCHEDULE],
    "eager_loses_seed": [SEED],
    "loses_statistics": [("state", "parameters")],
    "xla_loses_slots": [SLOTS],
    "loses_loss_scale": [SLOTS],
    "loses_a_count_that_nothing_reads": [],
    "loses_the_global_seed": [SEED],
    "numbers_its_layers_otherwise": [],
    "takes_several_steps_at_once": [],
    "loops_within_a_function": [],
    "trains_on_other_labels": [DATA],
    "shuffles_by_another_seed": [SEED],
    "second_optimizer_loses_slots": [SLOTS],
    "v1_optimizer_loses_slots": [SLOTS],
    "adam_rounds_otherwise": [("rounding", None)],
    "adam_is_faulty": [("bug", None)],
    "subclass_of_adam_differs": [UNPROVEN],
    "gradients_round_otherwise": [UNPROVEN],
    "folds_constants": [],
    "snapshots_beside_an_optimizer": [],
    "session_loses_slots": [SLOTS],
}
# Between them, these have every kind of operation that recording adds to a graph.
UNCHANGED = [
    "fit_loses_count",
    "eager_loses_seed",
    "xla_loses_slots",
    "loses_loss_scale",
    "loses_the_global_seed",
    "numbers_its_layers_otherwise",
    "folds_constants",
]
ALL_THREE = ["--resume", "--lose", "slots", "count", "seed"]
# By folder: the example, its own arguments, and those of each run. The first run is `a`.
EXAMPLE_RUNS = {
    "fit": ("keras_resume.py", [], {"fixed": ["--resume"], "all": ALL_THREE}),
    "function": (
        "keras_resume.py",
        ["--loop", "function"],
        {"fixed": ["--resume"], "all": ALL_THREE, "seed": ["--resume", "--lose", "seed"]},
    ),
    "move": ("keras_batch_size.py", [], {"kept": ["--resume"], "fixed": ["--resume", "--fixed"]}),
    "snapshot": (
        "snapshot_checkpoint.py",
        [],
        {
            "fixed": ["--resume"],
            "all": ["--resume", "--lose", "momentum", "global_step", "rng"],
            **{lost: ["--resume", "--lose", lost] for lost in ("momentum", "global_step", "rng")},
        },
    ),
}


def scenario_jobs(names, sides):
    script = str(HERE / "keras_scenarios.py")
    return [[side, name, script, side, name] for name in names for side in sides]


def forks_command(jobs, folder):
    (folder / "jobs.json").write_text(json.dumps(jobs))
    return KERAS_PYTHON, HERE / "keras_forks.py", folder / "jobs.json"


@pytest.fixture(scope="module")
def folder(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    jobs = scenario_jobs([*SCENARIOS, "is_never_seeded", "uses_other_threads"], "ab")
    for name, (example, shared, runs) in EXAMPLE_RUNS.items():
        for run, arguments in {"a": [], **runs}.items():
            jobs.append([run, name, str(EXAMPLES / example), *shared, *arguments])
    command = forks_command(jobs, folder)
    done = run_samebits("record", "-o", "all.trace", "--", *command, cwd=folder, env=ENVIRONMENT)
    last, name, *_ = jobs[-1]
    assert (folder / name / f"{last}.trace").exists(), done.stderr[-5000:]
    return folder


@pytest.fixture
def compare(run_samebits, folder):
    def compared(name, run="b"):
        outcome = diff(in_folder(run_samebits, folder / name), "a.trace", f"{run}.trace")
        assert not [text for text in outcome["unread"] if "Error" in text]
        return outcome

    return compared


def line_of(difference):
    return Path(difference["file"]).read_text().splitlines()[difference["line"] - 1]


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_roots_of_each_pair(compare, name):
    outcome = compare(name)
    assert roots(outcome) == SCENARIOS[name]
    assert (outcome["verdict"] == "identical") == (SCENARIOS[name] == [])


@pytest.mark.parametrize("loop", ["fit", "function"])
def test_a_resume_that_loses_three_things_gets_all_three(compare, loop):
    outcome = compare(loop, "all")
    assert roots(outcome) == [SLOTS, SCHEDULE, SEED]
    tensors = [difference["tensor"] for difference in outcome["differences"]]
    assert tensors == ["dense/kernel/momentum", "iterations", "dropout/seed"]
    assert {difference["a"]["step"] for difference in outcome["differences"]} == {7}
    assert "variable.assign(value)" in line_of(outcome["differences"][0])


@pytest.mark.parametrize("name", ["fit", "function", "snapshot"])
def test_a_whole_resume_is_identical(compare, name):
    outcome = compare(name, "fixed")
    assert outcome["verdict"] == "identical"
    assert outcome["compared"][0]["steps"] == 6


@pytest.mark.parametrize(
    ("name", "run", "expected"),
    [
        ("function", "seed", [SEED]),
        ("snapshot", "momentum", [SLOTS]),
        ("snapshot", "global_step", [SCHEDULE]),
        ("snapshot", "rng", [SEED]),
        ("snapshot", "all", [SLOTS, SCHEDULE, SEED]),
    ],
)
def test_what_else_the_examples_lose(compare, name, run, expected):
    assert roots(compare(name, run)) == expected


def test_the_move_to_a_larger_batch(compare):
    outcome = compare("move", "kept")
    assert answer(outcome) == SCHEDULE
    schedule = outcome["differences"][0]
    figures = schedule["figures"]
    assert (figures["samples"], figures["step"], figures["repeated"]) == ("5010", "50", "10")
    assert float(figures["rate"]) == pytest.approx(0.005)
    assert "step * batch_size" in line_of(schedule)
    assert roots(compare("move", "fixed")) == [DATA]


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("takes_several_steps_at_once", 8),
        ("loops_within_a_function", 8),
        ("trains_on_other_labels", 8),
        ("snapshots_beside_an_optimizer", 8),
        ("xla_loses_slots", 4),
        ("loses_loss_scale", 4),
        ("second_optimizer_loses_slots", 8),
    ],
)
def test_each_step_that_ran_counts_once(compare, name, steps):
    outcome = compare(name)
    assert outcome["compared"][0]["steps"] == steps
    assert "stopped-earlier" not in [aside["kind"] for aside in outcome["apart"]]


def test_a_run_with_no_seed_is_unseeded(compare):
    assert set(roots(compare("is_never_seeded"))) == {("state", "unseeded")}


def test_other_threads_are_never_state(compare, folder):
    digests = {(folder / f"uses_other_threads/{side}.digest").read_text() for side in "ab"}
    expected = ["identical"] if len(digests) == 1 else ["unproven", "rounding"]
    assert compare("uses_other_threads")["verdict"] in expected


def test_no_rerun_is_offered_for_gradients(compare):
    (difference,) = compare("gradients_round_otherwise")["differences"]
    assert not difference["commands"]
    assert float(difference["figures"]["distance"]) < 1e-6


def test_what_could_not_be_read_is_named(compare):
    assert any(
        "gradients" in text and "XLA" in text for text in compare("xla_loses_slots")["unread"]
    )
    assert any("a gradient" in text for text in compare("folds_constants")["unread"])
    assert compare("fit_loses_count")["unread"] == compare("fit", "fixed")["unread"]
    assert not [text for text in compare("fit", "fixed")["unread"] if text.startswith("state")]


def test_recording_keeps_the_bits(folder, tmp_path):
    command = forks_command(scenario_jobs(UNCHANGED, "a"), tmp_path)
    subprocess.run(command, cwd=tmp_path, env={**os.environ, **ENVIRONMENT}, check=True)
    for name in UNCHANGED:
        digest = f"{name}/a.digest"
        assert (tmp_path / digest).read_text() == (folder / digest).read_text(), name
