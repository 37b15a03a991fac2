"""The whole job on real PyTorch builds: run, merge, check."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
BEST_CPU = ["--backend", "torch-cpu/*/t1"]


@pytest.fixture(scope="module")
def report(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    done = run_samebits("run", "--python", sys.executable, "--name", "here", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) <= 40
    return folder / "samebits-report.json"


def results(report, pattern):
    (run,) = json.loads(report.read_text())["runs"]
    found = [r for case in run["cases"] if pattern in case["id"] for r in case["results"]]
    assert found
    return found


def verdicts_by_operation(merged):
    (pytorch,) = (entry for entry in merged["libraries"] if entry["library"] == "PyTorch")
    return {row["operation"]: row["verdict"] for row in pytorch["operations"]}


def test_a_healthy_machine_passes_and_known_findings_fail_only_strict(samebits, report):
    gate = samebits("check", report, "--json", "--allow-untested-gpu")
    summary = json.loads(gate.stdout)
    assert (gate.returncode, summary["failures"]) == (0, [])
    assert summary["counts"]["unproven"] == 0
    assert summary["known"]
    assert samebits("check", report, "--strict", "--allow-untested-gpu").returncode == 1


def test_reports_follow_the_schema(samebits, report, tmp_path):
    shipped = ROOT / "examples/second-machine.json"
    assert samebits("merge", report, shipped, "-o", "both.json").returncode == 0
    jsonschema.validate(json.loads((tmp_path / "both.json").read_text()), SCHEMA)


def test_training_learns_and_stays_near_both_references(report):
    for result in results(report, "train_mlp/float32/digits/8x32x32"):
        assert result["growth"][-1]["loss"] < result["growth"][0]["loss"]
    # Three orders of magnitude over one rounding: a wrong reference model would be far beyond.
    for name, roundoff in [("float64", 2**-53), ("float32", 2**-24)]:
        for result in results(report, f"train_mlp/{name}/digits/6x8x12"):
            if all("tf32-on" not in backend for backend in result["backends"]):
                last = result["growth"][-1]
                assert 0 < last["from_mpfr"] < 1000 * roundoff
                assert 0 < last["from_float64"] < 1000 * roundoff


def test_the_shipped_report_has_the_same_inputs_and_portable_bits(samebits, report):
    both = [report, ROOT / "examples/second-machine.json"]
    merged = json.loads(samebits("merge", *both, "--json").stdout)
    # The shipped report lacks the cases that were added after it was made.
    ours, shipped = (len(json.loads(file.read_text())["runs"][0]["cases"]) for file in both)
    assert merged["left_out"] == {"alone": ours - shipped, "redefined": 0}
    assert samebits("check", *both, "--allow-untested-gpu").returncode == 0


def unexplained(merged):
    """The splits in sum, dot and Adam that lack a measured cause. A bug needs none."""
    splits = [
        split
        for split in merged["splits"]
        if split["case"].split("/")[0] in ("sum", "dot", "adam", "adamw")
        and len(split["groups"]) > 1
        and split["verdict"] != "bug"
        and not any("cuda" in str(group) for group in split["groups"])
    ]
    assert splits or "cuda" in str(merged["splits"])
    return [split["case"] for split in splits if not {"cause", "explanation"} <= split.keys()]


def test_every_split_in_sum_dot_and_adam_has_a_cause(samebits, report):
    assert unexplained(json.loads(samebits("merge", report, "--json").stdout)) == []


def test_float32_sums_are_replayed_on_the_cpu(report):
    for result in results(report, "sum/float32/"):
        judgement = result["judgement"]
        if judgement["operation"] == "sum" and any("-cpu/" in b for b in result["backends"]):
            assert judgement["evidence"] == "replay", result


def test_two_builds_differ_in_sum_and_adam_by_rounding(samebits, report):
    second = os.environ.get("SAMEBITS_SECOND_PYTHON")
    if not second:
        pytest.skip("SAMEBITS_SECOND_PYTHON names no second PyTorch build")
    done = samebits("run", "--python", second, "-o", "second.json", "--op", "sum,adam,normal")
    assert done.returncode == 0, done.stderr
    merged = json.loads(samebits("merge", report, "second.json", "--json").stdout)
    verdicts = verdicts_by_operation(merged)
    assert (verdicts["sum"], verdicts["adam"]) == ("rounding", "rounding")
    assert unexplained(merged) == []
    assert samebits("check", report, "second.json", "--allow-untested-gpu").returncode == 0


def run_with(samebits, env, *filters):
    done = samebits("run", "--python", sys.executable, "--json", *BEST_CPU, *filters, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_patched_optimizer_that_skips_small_steps_is_a_bug(samebits, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import torch, sys\n"
        "adam = sys.modules['torch.optim.adam']\n"
        "step = adam._single_tensor_adam\n"
        "def faulty(*args, lr, **kwargs):\n"
        "    step(*args, lr=lr if lr > 1e-4 else 0.0, **kwargs)\n"
        "adam._single_tensor_adam = faulty\n"
    )
    summary = run_with(samebits, {"PYTHONPATH": tmp_path}, "--case", "adam/float32/*/1021/contig*")
    assert summary["verdict"] == "bug"
    assert all("lr=1e-05,path=single" in finding["case"] for finding in summary["findings"])


def test_a_library_that_flushes_is_precision_and_spares_the_reference(samebits, tmp_path):
    (tmp_path / "flush.c").write_text(
        "__attribute__((constructor)) static void flush(void) {\n"
        "#ifdef __x86_64__\n"
        "  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);\n"
        "#else\n"
        '  __asm__ volatile("msr fpcr, %0" : : "r"(1UL << 24));\n'
        "#endif\n"
        "}\n"
    )
    subprocess.run(
        ["cc", "-shared", "-fPIC", "flush.c", "-o", "flush.so"], cwd=tmp_path, check=True
    )
    filters = ["--case", "*/float32/subnormal/*", "--op", "sum,dot,matmul,cumsum,sqrt,log"]
    summary = run_with(samebits, {"LD_PRELOAD": tmp_path / "flush.so"}, *filters)
    assert {(f["verdict"], f["cause"]) for f in summary["findings"]} == {
        ("precision", "flush-to-zero")
    }
    assert summary["requested"] is False
    assert any(0 < abs(f["worst"]["truth"]) < 2**-126 for f in summary["findings"])


def test_every_empty_case_can_be_judged(samebits):
    empty = ("--full", "--case", "*/ordinary/0*", "--case", "*/ordinary/*x0*")
    counts = run_with(samebits, {}, *empty)["counts"]
    assert counts["exact"] > 0
    assert counts["bug"] == 0
