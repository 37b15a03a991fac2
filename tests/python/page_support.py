"""Variations of the shipped report, which is real, and a look into pages without a browser."""

import copy
import functools
import html
import json
import re
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "examples" / "second-machine.json"


@functools.cache
def shipped():
    return json.loads(SHIPPED.read_text())["runs"][0]


@functools.cache
def sound_sum():
    """The id of a float32 sum on which all of PyTorch agrees, and only rounds."""
    return next(
        case["id"]
        for case in shipped()["cases"]
        if case["id"].startswith("sum/float32/ordinary/")
        and len(torch_results(case)) == 1
        and torch_results(case)[0]["judgement"]["verdict"] == "rounding"
    )


def torch_results(case):
    return [result for result in case["results"] if result["backends"][0].startswith("torch")]


def machine(name, day=1, time="02:00:00", torch=None, every=1, **fields):
    """`every` thins the cases out."""
    cases = [
        c for i, c in enumerate(shipped()["cases"]) if i % every == 0 or c["id"] == sound_sum()
    ]
    run = copy.deepcopy({**shipped(), "cases": cases})
    run.update(name=name, started=f"2026-03-{day:02}T{time}Z", **fields)
    for backend in run["backends"]:
        if torch and "torch" in backend["libraries"]:
            backend["libraries"]["torch"] = torch
    return run


def sum_result(run):
    """PyTorch's result for sound_sum(), apart from that of any other library."""
    case = next(case for case in run["cases"] if case["id"] == sound_sum())
    result = torch_results(case)[0]
    others = [name for name in result["backends"] if not name.startswith("torch")]
    if others:
        case["results"].append({**copy.deepcopy(result), "backends": others})
        result["backends"] = [name for name in result["backends"] if name not in others]
    return result


def with_other_bits(run, bits=1):
    sum_result(run)["output_hash"] = f"{bits:016x}"
    return run


def with_bug(run):
    sum_result(with_other_bits(run, 0xBAD))["judgement"].update(verdict="bug", cause="dropped-term")
    return run


def save(path, *runs, **fields):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": "samebits-report", "version": 2, "runs": runs, **fields}))
    return path


def words_in(page, start, end):
    markup = page.read_text().split(start, 1)[1].split(end, 1)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def answer_in(page):
    return words_in(page, "<h1>", "</h1>")


def section_in(page, name):
    return words_in(page, f'<section id="{name}">', "</section>")


def nights_in(page):
    """Each row of the history, as its marks."""
    history = page.read_text().split('<section id="history">')[1].split("</section>")[0]
    rows = re.findall('<tr><th scope="row".*?</tr>', history)
    return ["".join(re.findall('class="cell[^>]*>(.)', row)) for row in rows]


def data_in(page):
    return json.loads(page.read_text().split('id="data">')[1].split("</script>")[0])
