"""Pages in headless Chromium."""

import json
import os

import pytest
from page_support import (
    SHIPPED,
    machine,
    save,
    sound_sum,
    sum_result,
    torch_results,
    with_bug,
    with_other_bits,
)

from browser import Browser, find_chromium

pytestmark = pytest.mark.skipif(not find_chromium(), reason="there is no chromium on PATH")

ROWS = "#cases .opener"
GROUPS = "#cases .group strong"
STATUS = "#cases .pager span"

# The lowest ratio of any text to what lies behind it, as WCAG 2 defines it.
LEAST_CONTRAST = """{
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3).map((c) => c / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body :not(script, title)")]
    .filter((node) => [...node.childNodes].some((child) => child.nodeValue?.trim()))
    .map((node) => {
      const style = getComputedStyle(node);
      const ratio = light(node.ownerSVGElement ? style.fill : style.color) / light(behind(node));
      return Math.max(ratio, 1 / ratio);
    });
  [Math.min(...ratios), light(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(find_chromium(), tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def tab(chromium):
    """Whatever a test does, the page must ask for nothing but itself, and log nothing."""
    yield chromium
    chromium.evaluate("0")
    assert chromium.complaints() == []
    assert [url[:5] for url in chromium.requests()] == ["file:"]


@pytest.fixture(scope="module")
def page_of(run_samebits, tmp_path_factory):
    def make(runs, *arguments, command="merge", **fields):
        folder = tmp_path_factory.mktemp("page")
        report = save(folder / "report.json", *runs, **fields)
        done = run_samebits(command, report, *arguments, "--html", "page.html", cwd=folder)
        assert done.returncode < 2, done.stderr
        return folder / "page.html"

    return make


@pytest.fixture(scope="module")
def fleet(page_of, tmp_path_factory):
    """Twins, an upgraded machine and a faulty one, with the night before."""
    before = [machine(name, 1, label="cpu") for name in ("ann", "bob")]
    runs = [machine(name, 2, label="cpu") for name in ("ann", "bob")]
    runs.append(with_other_bits(machine("cy", 2, torch="2.10.1", label="canary")))
    runs.append(with_bug(machine("dee", 2, label="cpu")))
    baseline = save(tmp_path_factory.mktemp("old") / "old.json", *before)
    return page_of(runs, "--baseline", baseline, command="check")


def test_the_answer_and_the_findings_need_no_script(tab, fleet):
    tab.open(fleet, scripts=False)
    shown = tab.evaluate("document.body.innerText")
    assert shown.startswith("Failed")
    assert f"samebits run --case {sound_sum()}" in shown
    assert tab.texts(ROWS) == []


def test_machines_with_equal_bits_share_columns_and_faults_lead(tab, fleet):
    tab.open(fleet)
    assert tab.texts(GROUPS) == ["dee", "ann +1", "cy"]
    assert tab.texts(ROWS)[0] == sound_sum()
    assert sorted(set(tab.texts("#cases tbody tr:first-child .cell"))) == ["A!", "B", "C"]


def test_one_machine_shows_what_merge_counts(tab, page_of, samebits):
    tab.open(page_of([machine("alone")]))
    tab.click("[name=splits]")
    answer = json.loads(samebits("merge", SHIPPED, "--json").stdout)["answer"]
    splits = tab.texts(STATUS)[0].split(" of ")[1].split()[0]
    assert f"PyTorch gave different bits in {splits} of" in answer
    assert tab.texts("#cases .level span")[:3] == ["torch-cpu", "default", "t1"]


@pytest.mark.parametrize(
    ("name", "value", "passes"),
    [
        ("words", "SOFTMAX sliced", lambda c: "softmax" in c["id"] and "sliced" in c["id"]),
        ("words", "dropped-term", lambda c: c["id"] == sound_sum()),
        ("operation", "dot", lambda c: c["operation"] == "dot"),
        ("operation", "all of training", lambda c: c["suite"] == "training"),
        ("format", "float16", lambda c: "/float16/" in c["id"]),
        ("verdict", "bug", lambda c: c["id"] == sound_sum()),
        (
            "library",
            "portable-1",
            lambda c: any(
                r["status"] == "judged" and r["backends"][-1].startswith("samebits")
                for r in c["results"]
            ),
        ),
    ],
)
def test_a_filter_leaves_its_cases(tab, fleet, name, value, passes):
    tab.open(fleet)
    tab.fill(name, value)
    wanted = {case["id"] for case in machine("any")["cases"] if passes(case)}
    assert tab.texts(STATUS)[0].split()[-2] == str(len(wanted))
    assert set(tab.texts(ROWS)) <= wanted


def test_machines_are_found_by_name_or_label(tab, fleet):
    tab.open(fleet)
    for typed, groups in [("bob", ["ann +1"]), ("canary", ["cy"]), ("cy, dee", ["dee", "cy"])]:
        tab.fill("machine", typed)
        assert tab.texts(GROUPS) == groups
    tab.fill("machine", "nobody")
    assert "No machine matches" in tab.evaluate("document.body.innerText")


def details(tab):
    return dict(zip(tab.texts(".split dt"), tab.texts(".split dd")))


def test_a_split_opens_by_keyboard_with_cause_evidence_settings_and_remedy(tab, fleet):
    tab.open(fleet)
    tab.fill("operation", "sum")
    tab.fill("words", "chunks set_num_threads")
    tab.act("[name=splits]", "node.focus()")
    for key in ("Tab", "Tab", "Enter"):
        tab.press(key)
    shown = details(tab)
    assert shown["Cause"].startswith("order: 1 chunk here, 2 chunks there")
    assert shown["Evidence"].startswith("replay")
    assert "threads 1 -> 2" in shown["Settings that differ"]
    assert shown["Remedy"].endswith("torch.set_num_threads(1)")
    tab.press("Enter")
    assert details(tab) == {}


def test_a_split_without_a_measured_cause_or_remedy_says_so(tab, page_of):
    tab.open(
        page_of([machine("a", every=40), with_other_bits(machine("b", torch="2.10.1", every=40))])
    )
    tab.fill("words", sound_sum())
    tab.click(ROWS)
    shown = details(tab)
    assert shown["Cause"] == "None was measured."
    assert shown["Remedy"].startswith("None was measured")
    assert tab.texts(".split .settings li") == ["torch 2.10.0 -> 2.10.1"]


def test_a_finding_and_a_mark_lead_to_their_case(tab, fleet):
    for link in ("#findings a[data-case]", "#errors figure .marker.bad"):
        tab.open(fleet)
        tab.click(link)
        assert tab.texts(f"{ROWS}[aria-expanded=true]") == [sound_sum()]


def test_training_is_drawn_with_zeros_infinities_and_nans(tab, page_of):
    run = machine("a")
    case = next(c for c in run["cases"] if c["id"].startswith("train_mlp/float32/digits/8x"))
    for point, value in zip(torch_results(case)[0]["growth"], [0.0, "inf", "nan", 1e-300, 1.7e308]):
        point.update(from_float64=value, loss=value)
    tab.open(page_of([run]))
    assert {"0", "∞, NaN", "1e-200"} <= set(tab.texts("#training figure text"))
    dashes = "[...node.querySelectorAll('.line')].map((l) => l.getAttribute('stroke-dasharray'))"
    hashes = {result["output_hash"] for result in torch_results(case)}
    assert len(set(tab.act("#training figure", dashes))) == len(hashes) > 1
    assert tab.texts("#training tbody td")[:3] == ["0.000", "inf", "nan"]
    tab.fill("measure", "Loss")
    assert "∞, NaN" in tab.texts("#training figure text")


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_all_text_has_the_contrast_of_wcag_aa(tab, fleet, scheme, is_dark):
    tab.open(fleet, scheme)
    tab.click(ROWS)
    least, background = tab.evaluate(LEAST_CONTRAST)
    assert least >= 4.5
    assert (background < 0.1) == is_dark


def test_a_narrow_window_needs_no_sideways_scrolling(tab, fleet):
    tab.open(fleet, width=360)
    tab.click(ROWS)
    tab.evaluate("document.querySelectorAll('details').forEach((node) => (node.open = true))")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_policy_stops_markup_from_strings(chromium, fleet):
    chromium.open(fleet)
    with pytest.raises(RuntimeError, match="TrustedHTML"):
        chromium.evaluate("document.body.innerHTML = '<b>'")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</script><u>", None),
        ("<!--<script>", None),
        ('"\'><u a="&lt;{}', None),
        ("a\u2028b\u202ec\0", r"a\xe2\x80\xa8b\xe2\x80\xaec\x00"),
    ],
)
def test_hostile_text_stays_text(tab, page_of, text, shown):
    def hostile(day):
        gpu = {"name": text, "address": "0", "tested": False, "reason": text, "remedy": text}
        run = machine(text, day, every=40, label=text, gpus=[gpu], environment={text: f"{day}"})
        if day == 2:
            sum_result(with_bug(run))["judgement"].update(detail=text, cause=text)
        renamed = json.dumps(run).replace(sound_sum(), json.dumps(text)[1:-1])
        return json.loads(renamed.replace("torch-cpu/avx2/t1", json.dumps(text)[1:-1]))

    absent = [{"name": text + "!", "why": "dead", "detail": text}]
    tab.open(page_of([hostile(1), hostile(2)], command="check", absent=absent))
    tab.click("#findings a[data-case]")
    assert tab.evaluate("document.querySelectorAll('u, script').length") == 2
    for place in ("#untested", "#findings", "#cases thead", ".split", "#history", "#machines"):
        assert (shown or text) in tab.texts(place)[0], place


def test_a_name_that_is_not_utf8_is_spelled_out(tab, samebits, tmp_path):
    selection = ("--quick", "--backend", "samebits-cpu", "--op", "dot")
    done = samebits("run", *selection, "--name", os.fsdecode(b"a\xffb"), "--html", "page.html")
    assert done.returncode == 0, done.stderr
    tab.open(tmp_path / "page.html")
    assert tab.texts(GROUPS) == [r"a\xffb"]


def test_a_thousand_different_machines_keep_the_document_small(tab, page_of):
    base = machine("", every=1000)
    base["backends"] = base["backends"][:1]
    result = {**sum_result(base), "backends": [base["backends"][0]["name"]]}
    runs = [{**base, "name": f"n{i:03}", "cases": []} for i in range(1000)]
    for run in runs:
        for i, digit in enumerate(run["name"][1:]):
            results = [{**result, "output_hash": digit * 16}]
            run["cases"].append({**base["cases"][0], "id": f"sum/{i}", "results": results})
    tab.open(page_of(runs))
    tab.click(ROWS)
    assert tab.texts("#machines .pager span") == ["1 to 20 of 1,000 groups"]
    assert tab.evaluate("document.querySelectorAll('*').length") < 5000
    first = tab.texts(GROUPS)
    tab.click("[aria-label='Next columns']")
    assert tab.texts(GROUPS)[-1] not in first
    tab.fill("machine", "n999")
    assert tab.texts(GROUPS) == ["n999"]


@pytest.mark.parametrize("beside", [[], ["ann"]], ids=["alone", "beside a run"])
def test_an_audit_shows_its_line_and_its_evidence(tab, page_of, beside):
    sample = SHIPPED.parents[1] / "tests/reports/samples/version3.json"
    audits = json.loads(sample.read_text())["runs"]
    tab.open(page_of(audits + [machine(name, 1) for name in beside]))
    assert "train.py:6, in Score" in "".join(tab.texts("#findings p"))
    assert tab.texts("#audits tbody td")[0] == "arithmetic"
    assert bool(tab.texts(ROWS)) == bool(beside)
