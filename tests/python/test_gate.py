"""The nightly gate on real reports, and the files that it writes."""

import json
import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import samebits as package

EXAMPLE_POLICY = Path(__file__).parents[2] / "examples/policy.toml"
NIGHTLY = ["--quick", "--op", "sum,dot,adam,sqrt", "--format", "float32", "--label", "pool"]
NO_GPU = "--allow-untested-gpu"


@pytest.fixture(scope="module")
def night(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")

    def run(file, *more, python=sys.executable, name="node-1"):
        arguments = [*NIGHTLY, "--python", python, "--name", name, "-o", file, *more]
        done = run_samebits("run", *arguments, cwd=folder)
        assert done.returncode == 0, done.stderr
        return folder / file

    return run


@pytest.fixture(scope="module")
def good(night):
    return night("good.json")


@pytest.fixture(scope="module")
def planted(night):
    return night("planted.json", "--plant", "dropped-term")


def one_line(text):
    return " ".join(text.split())


def edited(report, file, **fields):
    content = json.loads(report.read_text())
    content["runs"][0].update(fields)
    file.write_text(json.dumps(content))
    return file


def test_three_nights(samebits, night, good):
    second = os.environ.get("SAMEBITS_SECOND_PYTHON")
    if not second:
        pytest.skip("SAMEBITS_SECOND_PYTHON names no second PyTorch build")

    def gate(report, baseline):
        arguments = ["check", report, "--baseline", baseline, NO_GPU]
        done = samebits(*arguments)
        assert len(done.stdout.splitlines()) <= 40
        result = json.loads(samebits(*arguments, "--json").stdout)
        return done.returncode, one_line(done.stdout), result

    unchanged = night("unchanged.json", name="replacement")
    status, text, result = gate(unchanged, good)
    assert status == 0, text
    assert "nothing got worse or went missing" in text
    assert result["baseline"]["compared"] > 50
    assert result["baseline"]["nothing_recorded_changed"] == 0
    old_torch = result["machines"][0]["torch"]

    upgraded = night("upgraded.json", python=second)
    status, text, result = gate(upgraded, unchanged)
    assert status == 0, text
    assert "Passed: bits changed, still valid, because of " in text
    new_torch = result["machines"][0]["torch"]
    assert f"torch {old_torch} -> {new_torch}" in text
    (change,) = result["baseline"]["changes"]
    assert change["machines"] == ["node-1"]
    library = {"kind": "library", "name": "torch", "from": old_torch, "to": new_torch}
    assert library in change["settings"]
    measured = [cause for cause in change["causes"] if cause["cause"]]
    assert {cause["cause"] for cause in measured} & {"order", "fma", "math-library"}
    assert any("replayed exactly" in cause.get("explanation", "") for cause in measured)

    faulty = night("faulty.json", "--plant", "dropped-term", python=second)
    status, text, result = gate(faulty, upgraded)
    assert status == 1
    assert {(f["machine"], f["backend"]) for f in result["failures"]} == {
        ("node-1", "planted/dropped-term")
    }
    assert any(failure["case"] in text for failure in result["failures"])
    assert "changed on node-1: backend (none) -> planted/dropped-term" in text


def test_a_loss_fails_until_it_is_accepted(samebits, tmp_path, good):
    cases = json.loads(good.read_text())["runs"][0]["cases"]
    fewer = edited(good, tmp_path / "fewer.json", cases=cases[1:])
    arguments = ["--baseline", "baseline.json", NO_GPU]
    first = samebits("check", good, *arguments)
    assert first.returncode == 2
    assert "add --accept" in first.stderr
    assert samebits("check", good, *arguments, "--accept").returncode == 0
    assert samebits("check", fewer, *arguments).returncode == 1
    accepted = samebits("check", fewer, *arguments, "--accept")
    assert accepted.returncode == 0
    assert cases[0]["id"] in accepted.stdout
    assert samebits("check", fewer, *arguments).returncode == 0


def test_a_refusal_leaves_the_baseline_alone(samebits, tmp_path, good):
    baseline = Path(shutil.copy(good, tmp_path / "baseline.json"))
    empty = edited(good, tmp_path / "empty.json", cases=[])
    done = samebits("check", empty, "--baseline", baseline, "--accept")
    assert done.returncode == 1
    assert "Not accepted" in done.stdout
    assert baseline.read_bytes() == good.read_bytes()


def test_a_baseline_in_the_folder_of_reports_hides_no_loss(samebits, tmp_path, good):
    edited(good, tmp_path / "baseline.json", label="other")
    shutil.copy(good, tmp_path / "tonight.json")
    done = samebits("check", ".", "--baseline", "baseline.json", NO_GPU)
    assert done.returncode == 1
    assert "missing label" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["--junit", "in/r.json"],
        ["--markdown", "link"],
        ["--policy", "p.toml", "--junit", "./p.toml"],
        ["--baseline", "b.json", "--accept", "--markdown", "b.json"],
        ["--junit", "out", "--markdown", "out"],
        ["--baseline", "in", "--accept"],
        ["--baseline", "p.toml", "--accept"],
        ["--accept"],
    ],
)
@pytest.mark.parametrize("reports", ["in/r.json", "in"])
def test_no_output_replaces_an_input(samebits, tmp_path, good, reports, arguments):
    (tmp_path / "in").mkdir()
    shutil.copy(good, tmp_path / "in/r.json")
    (tmp_path / "link").symlink_to("in/r.json")
    (tmp_path / "p.toml").write_text("# mine")
    assert samebits("check", reports, *arguments).returncode == 2
    assert (tmp_path / "in/r.json").read_bytes() == good.read_bytes()
    assert (tmp_path / "p.toml").read_text() == "# mine"
    assert sorted(os.listdir(tmp_path)) == ["in", "link", "p.toml"]


def test_the_example_policy_passes_a_sound_machine_and_names_idle_entries(good, planted):
    options = {"policy": EXAMPLE_POLICY, "baseline": good, "allow_untested_gpu": True}
    result = package.check(good, **options)
    assert result["passed"]
    assert [note["status"] for note in result["policy"]] == ["unused", "unused"]
    assert not package.check(planted, **options)["passed"]


def test_a_mistyped_policy_key_is_an_error(samebits, tmp_path, good):
    (tmp_path / "p.toml").write_text('[[require]]\nbackend = "torch-cpu"\n')
    done = samebits("check", good, "--policy", "p.toml")
    assert done.returncode == 2
    assert 'p.toml:2: unknown key "backend" in [require]; did you mean "backends"?' in done.stderr


def test_junit_fails_when_the_gate_does(tmp_path, good, planted):
    def failures(report, **options):
        file = tmp_path / "junit.xml"
        result = package.check(report, junit=file, allow_untested_gpu=True, **options)
        root = ElementTree.parse(file).getroot()
        for part in [root, *root]:
            assert int(part.get("tests")) == len(part.findall(".//testcase"))
            assert int(part.get("failures")) == len(part.findall(".//failure"))
        assert root.findall(".//testcase")
        names = {case.get("name") for case in root.findall(".//testcase[failure]")}
        assert names == {f"node-1: {failure['case']}" for failure in result["failures"]}
        return names

    assert not failures(good)
    assert failures(planted)
    assert not failures(planted, baseline=tmp_path / "new.json", accept=True)


@pytest.mark.parametrize(
    "name",
    [
        "<img src=x>]]>&amp;\"'",
        "[a](b) ![c](d) <e@f.g>",
        "a\\|b | `c` *d* ~~e~~",
        "# a\n\n- \x01\uffff",
    ],
)
def test_names_stay_text(samebits, tmp_path, good, planted, name):
    report = edited(planted, tmp_path / "odd.json", name=name, label=name)
    outputs = ["--junit", "j.xml", "--markdown", "m.md"]
    assert samebits("check", report, "--baseline", good, *outputs).returncode == 1
    shown = name.replace("\n", r"\x0a").replace("\x01", r"\x01")
    suites = ElementTree.parse(tmp_path / "j.xml").getroot()
    assert shown.replace("\uffff", r"\xef\xbf\xbf") in [suite.get("name") for suite in suites]

    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse((tmp_path / "m.md").read_text())
    pieces = [piece for block in blocks for piece in block.children or []]
    assert {piece.type for piece in pieces} == {"text"}
    assert shown in [piece.content.replace("\u2060", "") for piece in pieces]
    assert not {"html_block", "bullet_list_open"} & {block.type for block in blocks}
