"""Audits in `merge` and `check`: variations of a real one, which met a known fault of sum."""

import copy
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

SAMPLES = Path(__file__).parents[1] / "reports/samples"
SAMPLE = json.loads((SAMPLES / "version3.json").read_text())
RUN = json.loads((SAMPLES / "version2.json").read_text())["runs"][0]
KNOWN = "float16-sum-overflows-thread-totals"


def faulty(**fields):
    run = {**copy.deepcopy(SAMPLE["runs"][0]), "label": "pool", **fields}
    run["audit"]["findings"] = [
        f for f in run["audit"]["findings"] if f["judgement"]["operation"] == "aten::sum"
    ]
    return run


def changed(run, **fields):
    run["audit"].update(fields)
    return run


def sound(**fields):
    return changed(faulty(**fields), findings=[])


def finding_in(run):
    return run["audit"]["findings"][0]


def suites(name="node"):
    cases = [c for c in RUN["cases"] if c["operation"] == "sum"][:1]
    return {**RUN, "name": name, "label": "pool", "cases": cases}


@pytest.fixture
def saved(tmp_path):
    def save(name, runs):
        (tmp_path / name).write_text(json.dumps({**SAMPLE, "runs": runs}))
        return name

    return save


@pytest.fixture
def check(samebits, saved):
    def call(runs, *flags, baseline=None):
        if baseline:
            flags += ("--baseline", saved("old.json", baseline))
        done = samebits("check", saved("new.json", runs), "--json", *flags)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    return call


def failures(answer):
    return [(f["kind"], f["operation"]) for f in answer["failures"]]


def test_a_known_fault_fails_and_gives_its_workaround(check):
    answer = check([faulty()])
    assert (answer["passed"], answer["verdict"]) == (False, "precision")
    assert answer["failures"][0]["known"] == KNOWN
    assert answer["failures"][0]["workaround"] == "Pass dtype=torch.float32."


@pytest.mark.parametrize(
    "change",
    [
        lambda run: finding_in(run)["tensors"][0].update(format="float32"),
        lambda run: finding_in(run)["tensors"][0].update(shape=[100], strides=[1]),
        lambda run: finding_in(run)["judgement"].update(cause="drift"),
        lambda run: finding_in(run)["judgement"].update(operation="aten::prod"),
        lambda run: run["backends"][0]["libraries"].update(torch="3.0.0"),
        lambda run: [
            run["backends"][0].update(name="torch-cuda/cuda0"),
            finding_in(run).update(backend="torch-cuda/cuda0"),
        ],
    ],
)
def test_another_fault_is_not_called_known(check, change):
    run = faulty()
    change(run)
    assert "known" not in check([run])["failures"][0]


def test_a_baseline_excuses_the_same_fault_of_the_same_program_alone(check):
    other_inputs = changed(faulty(name="new"), command=["python", "/x/train.py", "--seed", "2"])
    finding_in(other_inputs)["tensors"][0].update(shape=[70000], strides=[1])
    assert check([other_inputs], baseline=[faulty()])["passed"]
    assert check([sound()], baseline=[faulty()])["passed"]
    fault = [("judgement", "aten::sum")]
    assert failures(check([faulty()], baseline=[sound()])) == fault
    other_program = changed(faulty(), command=["python", "serve.py"])
    assert failures(check([other_program], baseline=[faulty()])) == fault


def test_audits_and_suites_do_not_stand_in_for_each_other(check):
    both = [suites(), sound(name="node")]
    assert check(both, baseline=both)["passed"]
    assert check(both, baseline=[suites()])["passed"]
    assert "no audit of train.py" in check([sound()], baseline=[suites()])["answer"]
    assert check([sound()], baseline=[suites()])["passed"]
    assert failures(check([suites()], baseline=both)) == [("missing", "audit")]
    assert failures(check([sound(name="node")], baseline=both)) == [("missing", "label")]


def test_no_baseline_excuses_a_failed_or_empty_audit(check):
    for run in (changed(sound(), failure="exited with status 3"), changed(sound(), operators=[])):
        assert not check([run], baseline=[run])["passed"]


def test_unproven_calls_fail_only_a_strict_gate(check):
    run = faulty()
    finding_in(run)["judgement"].update(verdict="unproven")
    assert check([run])["passed"]
    assert not check([run], "--strict")["passed"]


@pytest.mark.parametrize(
    "excuse",
    [
        '[[known]]\ncases = "audit/aten::sum"\nreason = "r"\nexpires = 2999-01-01',
        '[[allow]]\nprecision = "early-overflow"',
    ],
)
def test_a_policy_excuses_it_and_asks_no_suites_of_it(check, tmp_path, excuse):
    demands = '[[require]]\nbackends = "samebits-cpu"\n[[equal_bits]]\ncases = "sum/*"\n'
    (tmp_path / "policy.toml").write_text(demands + excuse)
    assert check([faulty()], "--policy", "policy.toml")["passed"]


def test_every_view_names_the_line_and_module_as_text(samebits, saved, tmp_path):
    run = faulty()
    finding_in(run)["site"] = {"file": "<x>\x1b.py", "line": 7, "module": "a|b (Net)"}
    files = ["--junit", "j.xml", "--markdown", "m.md", "--html", "p.html"]
    done = samebits("check", saved("a.json", [run, suites()]), *files)
    place = "<x>\\x1b.py:7, in a|b (Net)"
    junit = ElementTree.parse(tmp_path / "j.xml").find(".//failure").text
    assert place in done.stdout
    assert place in junit
    page, markdown = ((tmp_path / name).read_text() for name in ("p.html", "m.md"))
    assert "&lt;x&gt;\\x1b.py:7, in a|b (Net)" in page
    assert "(Net)" in markdown.replace("\\", "")
    assert "<x>" not in markdown
    for text in (done.stdout, junit, page, markdown):
        assert "Workaround" in text or "workarounds" in text
        assert "reproduce.py" in text


def test_merging_folds_audits_and_leaves_the_suites_as_they_were(samebits, saved):
    def merged(runs):
        return json.loads(samebits("merge", saved("a.json", runs), "--json").stdout)

    alone, mixed = merged([RUN]), merged([RUN, sound(name=RUN["name"])])
    for field in ("verdict", "cases", "left_out", "not_on_every_machine", "libraries"):
        assert mixed[field] == alone[field]
    assert merged([sound(name="a"), sound(name="b")])["verdict"] == "rounding"
    text = samebits("merge", saved("a.json", [faulty(name="a"), faulty(name="b")])).stdout
    calls = 2 * finding_in(faulty())["calls"]
    assert f"in aten::sum: {calls} calls in 2 audits" in text


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"backend": "other"}, "unknown backend"),
        ({"calls": -1}, "expected a whole number"),
        ({"site": {"row": 1}}, 'unexpected field "row"'),
    ],
)
def test_a_damaged_audit_is_refused(samebits, saved, damage, cause):
    run = faulty()
    finding_in(run).update(damage)
    done = samebits("check", saved("a.json", [run]))
    assert done.returncode == 2
    assert "runs[0].audit.findings[0]" in done.stderr
    assert cause in done.stderr
