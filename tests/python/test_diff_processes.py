"""Ranks, DataLoader workers, pools and Ray Tune's trials, on the real frameworks."""

import concurrent.futures
import functools
import os
import shutil
import subprocess
import textwrap

import pytest
from ray_cluster import free_port
from record_support import (
    EXAMPLES,
    KERAS_PYTHON,
    PYTHON,
    answer,
    diff,
    in_folder,
    needs_keras,
    needs_torch,
    record,
    record_example,
    record_script,
    roots,
)

TUNE_PYTHON = os.environ.get("SAMEBITS_TUNE_PYTHON")
IDENTICAL = ("identical", None)

needs_tune = pytest.mark.skipif(
    not TUNE_PYTHON, reason="SAMEBITS_TUNE_PYTHON names no Python with PyTorch and ray[tune]"
)


@functools.cache
def only_loopback():
    """The words that give a command a network of its own, where this system allows one."""
    words = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "sh"]
    is_allowed = shutil.which("unshare") and subprocess.run([*words, "true"]).returncode == 0
    return words if is_allowed else []


def line_of(example, text):
    lines = (EXAMPLES / example).read_text().splitlines()
    return next(n for n, line in reversed(list(enumerate(lines, 1))) if text in line)


def processes(outcome):
    return [pair["process"] for pair in outcome["compared"]]


@needs_torch
def test_a_rank_that_lost_its_generator_is_named(samebits):
    def run(trace, *arguments):
        place = [
            "--master-addr=127.0.0.1",
            "--local-addr=127.0.0.1",
            f"--master-port={free_port()}",
        ]
        torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=2", *place]
        record(samebits, trace, *only_loopback(), *torchrun, EXAMPLES / "ranks.py", *arguments)

    run("whole")
    run("lost", "--resume")
    run("fixed", "--resume", "--fix")
    lost = diff(samebits, "whole", "lost")
    assert roots(lost) == [("state", "rng-state")]
    assert lost["differences"][0]["process"] == "rank 1"
    fixed = diff(samebits, "whole", "fixed")
    assert answer(fixed) == IDENTICAL
    assert processes(fixed) == ["rank 0", "rank 1"]


FORKED_RANKS = """
    import os, sys, torch, torch.distributed as dist
    from torch import nn

    def train(rank, first, last):
        torch.manual_seed(rank)
        inputs = torch.rand(6, 4, 3)
        model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
        store = f"file://{os.getcwd()}/store-{os.getppid()}-{first}"
        dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
        if first > 0:
            model.load_state_dict(torch.load("model.pt"))
        parallel = nn.parallel.DistributedDataParallel(model)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(first, last):
            optimizer.zero_grad()
            parallel(inputs[step]).pow(3).sum().backward()
            optimizer.step()
        if rank == 0:
            torch.save(model.state_dict(), "model.pt")
        dist.destroy_process_group()

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    stops = [0, *map(int, sys.argv[1:])]
    for leg in zip(stops, stops[1:]):
        torch.multiprocessing.start_processes(train, leg, 2, start_method="fork")
"""


@needs_torch
def test_ranks_may_resume_within_the_command_from_rank_0s_buffers(samebits, tmp_path):
    record_script(samebits, tmp_path / "a", FORKED_RANKS, 6)
    record_script(samebits, tmp_path / "b", FORKED_RANKS, 3, 6)
    outcome = diff(samebits, "a", "b")
    assert answer(outcome) == IDENTICAL
    ranks = [pair for pair in outcome["compared"] if pair["steps"]]
    assert [(pair["process"], pair["steps"]) for pair in ranks] == [("rank 0", 6), ("rank 1", 6)]
    assert ranks[1]["lining"] == "B stops and resumes after step 3."


@needs_torch
def test_a_worker_shows_the_generator_that_nothing_seeded(samebits):
    record_example(samebits, "a", "workers.py", "--persistent")
    record_example(samebits, "b", "workers.py", "--persistent")
    outcome = diff(samebits, "a", "b")
    assert roots(outcome) == [("state", "unseeded")]
    root = outcome["differences"][0]
    assert (root["process"], root["line"]) == ("worker 0", line_of("workers.py", "default_rng()"))

    record_example(samebits, "a", "workers.py", "--fix")
    record_example(samebits, "b", "workers.py", "--fix", "--start", "spawn")
    assert answer(diff(samebits, "a", "b")) == IDENTICAL


POOL = """
    import multiprocessing, sys, torch

    def train(seed):
        torch.manual_seed(seed)
        model = torch.nn.Linear(3, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(2):
            model(torch.rand(4, 3)).sum().backward()
            optimizer.step()

    with multiprocessing.get_context("fork").Pool(int(sys.argv[1])) as pool:
        pool.map(train, map(int, sys.argv[2:]), chunksize=1)
"""


@needs_torch
def test_a_pools_tasks_pair_whichever_process_ran_them(samebits, tmp_path):
    record_script(samebits, tmp_path / "a", POOL, 1, *"012")
    record_script(samebits, tmp_path / "b", POOL, 2, *"201")
    outcome = diff(samebits, "a", "b")
    assert answer(outcome) == IDENTICAL
    assert processes(outcome) == ["task 1", "task 2", "task 3"]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param([TUNE_PYTHON], marks=needs_tune, id="torch"),
        pytest.param([KERAS_PYTHON, "--keras"], marks=needs_keras, id="keras"),
    ],
)
def searches(request, run_samebits, tmp_path_factory):
    """Compares two of the searches below, by their traces' names."""
    samebits = in_folder(run_samebits, tmp_path_factory.mktemp("searches"))
    python, *flags = request.param
    seeded = {"driver": "driver", "trial": "trial", "both": "driver trial"}
    seeded |= {"driver-again": "driver", "both-again": "driver trial"}

    def search(trace):
        script = [EXAMPLES / "ray_tune.py", *flags, "--seed", *seeded[trace].split()]
        record(samebits, trace + ".trace", *only_loopback(), python, *script)

    # Ray mostly waits as it starts.
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(search, seeded))
    return lambda a, b: diff(samebits, a + ".trace", b + ".trace")


def test_seeding_the_driver_does_not_reach_the_trials(searches):
    outcome = searches("driver", "driver-again")
    assert roots(outcome) == [("state", "unseeded")]
    assert outcome["differences"][0]["figures"]["unseeded"] == "trial"
    assert outcome["differences"][0]["process"] == "trial lr=0.0125"
    assert processes(outcome) == ["trial lr=0.0125", "trial lr=0.0161", "trial lr=0.00704"]


def test_seeding_the_trials_leaves_the_configurations_to_chance(searches):
    outcome = searches("both", "trial")
    assert roots(outcome) == [("state", "unseeded")]
    root = outcome["differences"][0]
    assert (root["process"], root["tensor"]) == ("driver", "numpy")
    assert root["line"] == line_of("ray_tune.py", "tuner.fit()")


def test_a_search_that_seeds_both_is_identical(searches):
    outcome = searches("both", "both-again")
    assert answer(outcome) == IDENTICAL
    steps = [pair["steps"] for pair in outcome["compared"]]
    assert len(steps) == 3
    assert min(steps) > 0


SLOW_TO_STOP = """
    import sys, tempfile, time
    from ray_tune import start_ray_on_loopback, torch_trial

    def trial(config):
        try:
            torch_trial(config)
        finally:
            time.sleep(3)

    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        start_ray_on_loopback(folder)
        import ray
        from ray import tune

        results = tune.Tuner(
            trial,
            param_space={"lr": tune.grid_search([0.1, 0.01]), "seeded": True},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=folder, stop={"training_iteration": 1}),
        ).fit()
        ray.shutdown()
    sys.exit(results.num_errors)
"""


@needs_tune
def test_a_trial_that_is_slow_to_stop_does_not_fail_the_next(samebits, tmp_path):
    script = tmp_path / "search.py"
    script.write_text(textwrap.dedent(SLOW_TO_STOP))
    shutil.copy(EXAMPLES / "ray_tune.py", tmp_path)
    record(samebits, "a", *only_loopback(), TUNE_PYTHON, script)
    assert processes(diff(samebits, "a", "a")) == ["trial lr=0.1", "trial lr=0.01"]
