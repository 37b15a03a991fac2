"""The examples of lost state, on real PyTorch: each mistake, and its fix."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from record_support import EXAMPLES, answer, diff, in_folder, needs_torch, record_example, roots

pytestmark = needs_torch

# What is lost: the cause, the tensor, and some text of the line that is blamed.
LOSSES = {
    "moments": ("optimizer-state", "0.weight/step", "torch.optim.Adam("),
    "dropout-generator": ("rng-state", "torch", None),
    "shuffle-generator": ("rng-state", "torch shuffler", None),
    "scheduler": ("schedule", "scheduler", "LambdaLR("),
    "scheduler-step": ("schedule", "scheduler", "scheduler.load_state_dict("),
    "statistics": ("parameters", "1.running_mean", "model.load_state_dict("),
}
SEVERAL = ["moments", "dropout-generator", "scheduler", "statistics"]
IDENTICAL = ("identical", None)


def record_all(samebits, example, runs):
    """`runs` gives each trace's arguments and variables."""

    def one(trace):
        arguments, env = runs[trace]
        record_example(samebits, trace, example, *arguments, env={"OMP_NUM_THREADS": 1, **env})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(one, runs))


def blamed_line(difference, example):
    assert difference["file"].endswith(example)
    return (EXAMPLES / example).read_text().splitlines()[difference["line"] - 1]


@pytest.fixture(scope="module")
def resumes(run_samebits, tmp_path_factory):
    samebits = in_folder(run_samebits, tmp_path_factory.mktemp("resume"))

    def losing(*losses):
        return ["--resume=half.pt", *[f"--lose={loss}" for loss in losses]]

    record_all(samebits, "resume.py", {"whole": ([], {}), "first": (["--save=half.pt"], {})})
    runs = {loss: (losing(loss), {}) for loss in LOSSES}
    runs["sound"] = losing(), {}
    runs["several"] = losing(*SEVERAL), {"ATEN_CPU_CAPABILITY": "default"}
    record_all(samebits, "resume.py", runs)
    return samebits


@pytest.mark.parametrize("earlier", ["whole", "first"])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_is_the_only_root_whichever_trace_comes_first(resumes, earlier, loss):
    cause, tensor, text = LOSSES[loss]
    for outcome in diff(resumes, earlier, loss), diff(resumes, loss, earlier):
        assert (roots(outcome), outcome["status"]) == ([("state", cause)], 1)
        (difference,) = outcome["differences"]
        assert difference["tensor"] == tensor
        assert text is None or text in blamed_line(difference, "resume.py")


@pytest.mark.parametrize("earlier", ["whole", "first"])
def test_a_sound_resume_is_identical(resumes, earlier):
    outcome = diff(resumes, earlier, "sound")
    assert (answer(outcome), outcome["status"], outcome["unread"]) == (IDENTICAL, 0, [])
    assert outcome["compared"][0]["first_steps"] == [7 if earlier == "whole" else 6, 1]


@pytest.mark.parametrize("earlier", ["whole", "first"])
def test_several_losses_on_another_instruction_set_are_all_named(resumes, earlier):
    found = roots(diff(resumes, earlier, "several"))
    causes = sorted(cause for verdict, cause in found if verdict != "rounding")
    assert causes == sorted(LOSSES[loss][0] for loss in SEVERAL)


@pytest.mark.parametrize("loss", ["moments", "dropout-generator", "scheduler"])
def test_of_two_resumes_the_one_that_lost_something_is_blamed(resumes, loss):
    outcome = diff(resumes, loss, "sound")
    assert roots(outcome) == [("state", LOSSES[loss][0])]
    assert outcome["differences"][0]["side"].lower() == "a"


def test_the_remedy_tells_one_step_off_from_a_lost_scheduler(resumes):
    def remedy(loss):
        return diff(resumes, "whole", loss)["differences"][0]["remedy"]

    assert "one step off" in remedy("scheduler-step")
    assert "scheduler.state_dict()" in remedy("scheduler")


def test_a_run_that_stopped_earlier_is_listed_apart(resumes):
    outcome = diff(resumes, "whole", "first")
    assert answer(outcome) == IDENTICAL
    assert [aside["kind"] for aside in outcome["apart"]] == ["stopped-earlier"]


def test_a_second_model_shifts_the_shuffle(samebits):
    runs = {way: ([f"--second={way}"], {}) for way in ("shared", "forked")}
    record_all(samebits, "second_model.py", {"one": ([], {}), **runs})
    for outcome in diff(samebits, "one", "shared"), diff(samebits, "shared", "one"):
        assert roots(outcome) == [("state", "rng-state")]
        assert "baseline = " in blamed_line(outcome["differences"][0], "second_model.py")
    fixed = diff(samebits, "one", "forked")
    assert answer(fixed) == IDENTICAL
    assert "extra-operations" in [aside["kind"] for aside in fixed["apart"]]


def test_classes_from_a_set(samebits):
    runs = {
        f"{name}{seed}": (arguments, {"PYTHONHASHSEED": seed})
        for name, arguments in (("set", []), ("sorted", ["--sorted"]))
        for seed in (1, 2)
    }
    record_all(samebits, "class_set.py", runs)
    outcome = diff(samebits, "set1", "set2")
    assert roots(outcome) == [("state", "data")]
    assert "sorted()" in outcome["differences"][0]["remedy"]
    assert answer(diff(samebits, "sorted1", "sorted2")) == IDENTICAL


def test_a_generator_that_nothing_seeded(samebits):
    seeded = ["--seed-python"], {}
    record_all(samebits, "unseeded.py", {"a": ([], {}), "b": ([], {}), "c": seeded, "d": seeded})
    outcome = diff(samebits, "a", "b")
    assert roots(outcome) == [("state", "unseeded")]
    assert outcome["differences"][0]["tensor"] == "python"
    assert "random.sample(" in blamed_line(outcome["differences"][0], "unseeded.py")
    assert answer(diff(samebits, "c", "d")) == IDENTICAL
