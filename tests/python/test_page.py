"""What --html writes, read without a browser."""

import json

import pytest
from page_support import (
    answer_in,
    data_in,
    machine,
    nights_in,
    save,
    section_in,
    sound_sum,
    sum_result,
    with_bug,
    with_other_bits,
    words_in,
)

import samebits as package


def small(name, *when, **fields):
    return machine(name, *when, every=40, **fields)


@pytest.fixture
def page(samebits, tmp_path):
    """Runs a command with --html. Runs and lists of runs among the arguments become files."""

    def make(*arguments, status=0):
        given = [
            save(tmp_path / f"{i}.json", *(a if isinstance(a, list) else [a]))
            if isinstance(a, (dict, list))
            else a
            for i, a in enumerate(arguments)
        ]
        done = samebits(*given, "--html", "page.html", "--json")
        assert done.returncode == status, done.stderr
        assert answer_in(tmp_path / "page.html") == json.loads(done.stdout)["answer"]
        return tmp_path / "page.html"

    return make


def test_a_run_has_a_page_that_calls_simulated_gpus_so(page):
    made = page(
        *("run", "--quick", "--op", "sum", "--format", "float32", "--simulate", "A100"),
        *("--plant", "dropped-term", "--backend", "planted/*", "--backend", "simulated/*"),
        *("--op", "matmul"),
    )
    assert "--backend planted/dropped-term --plant dropped-term" in section_in(made, "findings")
    assert "simulated A100: modelled in software" in words_in(made, "<header", "</header>")


def test_a_failed_gate_names_machine_case_and_change(page):
    now = with_bug(small("node", 2, torch="2.10.1"))
    made = page("check", now, "--baseline", small("node", 1), status=1)
    findings = section_in(made, "findings")
    assert f"{sound_sum()} on torch-cpu/" in findings
    assert "bug (dropped-term) in sum" in findings
    assert "torch 2.10.0 -> 2.10.1" in section_in(made, "gate")
    assert nights_in(made) == ["1!"]


def test_absent_machines_and_untested_gpus_come_before_the_findings(page, tmp_path):
    gpu = {"name": "TITAN V", "address": "0", "tested": False, "reason": "too old", "remedy": "x"}
    absent = [{"name": "lost-node", "why": "slow", "detail": "stopped after 9 s"}]
    made = page("merge", save(tmp_path / "r.json", small("a", gpus=[gpu]), absent=absent))
    untested = section_in(made, "untested")
    for words in ("lost-node", "slow", "stopped after 9 s", "TITAN V", "too old"):
        assert words in untested
    assert made.read_text().index('id="untested"') < made.read_text().index('id="findings"')


def test_nights_of_one_machine_merge_into_a_history(page):
    upgraded = with_other_bits(small("node", 3, torch="2.10.1"))
    broken = with_bug(small("node", 4, torch="2.10.1"))
    mended = small("node", 5, torch="2.10.1")
    made = page("merge", mended, small("node", 2), broken, small("node", 1), upgraded)
    assert nights_in(made) == ["1=≠!✓"]
    history = section_in(made, "history")
    assert "2026-03-03 02:00: other bits in 1 case on node; torch 2.10.0 -> 2.10.1" in history
    assert "2026-03-04 02:00: a new fault in 1 case" in history
    assert f", then bug (dropped-term): 1 case {sound_sum()}" in history


def other_processor(run):
    run["machine"]["cpu"] = "Xeon"
    return run


@pytest.mark.parametrize(
    ("runs", "rows"),
    [
        ([small("a", 1), small("b", 2)], []),
        ([small("a", 1, label="x"), small("b", 2, label="x")], ["1="]),
        ([small("a", 1), other_processor(small("a", 2))], []),
        ([small("a", 1), small("a", 1, "02:00:05"), small("a", 1, "02:09:00")], []),
        ([small("a", 1), small("a", 1, "02:09:00")], ["1="]),
        ([small("a", 1), small("a", 1, "02:09:00", torch="2.10.1")], []),
        ([small("a", 1, "23:59:00"), small("a", 2, "00:09:00", torch="2.10.1")], []),
        (
            [small("a", day, f"0{i}:00:00", torch=f"2.10.{i}") for day in (1, 2) for i in (0, 1)],
            ["1="],
        ),
        (
            [small("a", 1), small("b", 1), small("a", 2), small("a", 3), small("b", 3)],
            ["1·=", "1=="],
        ),
    ],
    ids=[
        "two machines on two days",
        "one label",
        "one name on other hardware",
        "one name, at the same time",
        "a run repeated",
        "two builds on one night",
        "two builds around midnight",
        "two builds on two nights",
        "a night missed",
    ],
)
def test_what_counts_as_one_machine_over_time(page, runs, rows):
    assert sorted(nights_in(page("merge", runs))) == sorted(rows)


def test_history_is_shown_but_neither_merged_nor_gated(page, tmp_path):
    tonight = small("runner-3", 3)
    for i, run in enumerate([with_bug(small("runner-1", 1)), small("runner-2", 2), tonight]):
        save(tmp_path / "nights" / f"{i}.json", run)
    made = page("check", tonight, "--history", "nights")
    assert nights_in(made) == ["1✓="]
    assert len(data_in(made)["groups"]) == 1


def test_each_history_is_a_night_however_close(page):
    first, second = small("a", 1), small("a", 1, "02:00:50", torch="2.10.1")
    last = small("a", 1, "02:01:40", torch="2.10.1")
    last["cases"].pop()
    assert nights_in(page("merge", last, "--history", second, "--history", first)) == ["1s-"]


def test_bits_that_never_repeat_part_no_machines_and_no_nights(page):
    runs = [with_other_bits(small(name, day), day + ord(name)) for name in "ab" for day in (1, 2)]
    for run in runs:
        sum_result(run)["repeatable"] = False
    made = page("merge", runs)
    assert len(data_in(made)["groups"]) == 1
    assert nights_in(made) == ["1="]


def test_machines_with_more_cores_and_equal_bits_share_a_group(page):
    larger = json.loads(json.dumps(small("b")).replace('/t2"', '/t64"'))
    data = data_in(page("merge", small("a"), larger))
    assert len(data["groups"]) == 1
    assert "torch-cpu/default/t*" in data["strings"][data["columns"][0]["backends"]]


def test_a_case_with_too_many_results_still_tells_machines_apart_and_shows_a_fault(page):
    runs = [with_other_bits(machine(f"m{i:02}", every=1000), i) for i in range(70)]
    data = data_in(page("merge", [*runs, with_bug(machine("zed", every=1000))]))
    assert len(data["groups"]) == 71
    assert data["strings"][data["groups"][0]["title"]] == "zed"
    case = next(case for case in data["cases"] if data["strings"][case["id"]] == sound_sum())
    assert [data["strings"][result["mark"]] for result in case["results"][64:]] == ["…", "…!"]


def test_every_error_and_allowance_has_its_place_on_the_chart(page):
    places = [
        (0.0, 0.0, "0"),
        (1e-300, 1e300, "less"),
        (0.1, 0.1, 0),
        (0.1, 1.01, -1),
        (0.10000000000000002, 0.1, "past 1"),
        (1e300, 1e-300, "more"),
        (1.0, 0.0, "∞"),
        ("inf", 1.0, "∞"),
        ("nan", 1.0, "∞"),
        (1.0, "inf", "none"),
        (1.0, "nan", "none"),
    ]
    runs = [with_other_bits(small(f"m{i:02}"), i) for i in range(len(places))]
    for run, (error, allowance, _) in zip(runs, places):
        sum_result(run)["judgement"]["worst"].update(error=error, allowance=allowance)
    data = data_in(page("merge", runs))
    bins = [each["label"] or each.get("exponent") for each in data["shares"]]
    bins[bins.index(0) + 1] = "past 1"
    case = next(case for case in data["cases"] if data["strings"][case["id"]] == sound_sum())
    found = {data["strings"][result["hash"]]: bins[result["share"]] for result in case["results"]}
    assert [found[f"{i:016x}"] for i in range(len(places))] == [place[2] for place in places]


def test_the_order_of_the_reports_makes_no_difference(page):
    runs = [small("a"), with_bug(small("b")), with_other_bits(small("a", 2))]
    assert page("merge", *runs).read_text() == page("merge", *reversed(runs)).read_text()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--html", "nowhere/page.html"], "nowhere/page.html"),
        (["--html", "page.html", "--history", "page.html"], "page.html"),
        (["--html", "page.html", "--history", "gone.json"], "gone.json"),
        (["--history", "a.json"], "--html"),
        (["--html", "a.json"], "a.json"),
        (["--html", "./out.json"], "out.json"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(samebits, tmp_path, arguments, complaint):
    report = save(tmp_path / "a.json", small("a")).read_text()
    (tmp_path / "page.html").write_text("yesterday's page")
    done = samebits("merge", "a.json", "-o", "out.json", *arguments)
    assert done.returncode == 2
    assert complaint in done.stderr
    assert (tmp_path / "page.html").read_text() == "yesterday's page"
    assert (tmp_path / "a.json").read_text() == report
    assert not (tmp_path / "out.json").exists()


def test_python_passes_the_page_and_its_history_on(tmp_path):
    old, new = (save(tmp_path / f"{day}.json", small("a", day)) for day in (1, 2))
    for command, history in [(package.merge, old), (package.check, [old])]:
        made = tmp_path / f"{command.__name__}.html"
        assert command(new, html=made, history=history)["answer"] == answer_in(made)
        assert nights_in(made) == ["1="]
