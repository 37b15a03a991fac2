"""What `diff` prints and draws."""

import pytest
from record_support import diff, in_folder, needs_torch, record_script

from browser import Browser, find_chromium

pytestmark = needs_torch

NAME = "<img src=x>\x1b[31m"
SCRIPT = f"""
    import sys, torch
    torch.manual_seed(0)
    model = torch.nn.Sequential()
    model.add_module({NAME!r}, torch.nn.Linear(8, 8))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(1, 601):
        if step == 20:
            optimizer.param_groups[0]["lr"] = float(sys.argv[1])
            model[0].bias.data.mul_(float(sys.argv[1]))
        optimizer.zero_grad()
        model(torch.ones(2, 8)).square().mean().backward()
        optimizer.step()
"""


@pytest.fixture(scope="module")
def folder(run_samebits, tmp_path_factory):
    made = tmp_path_factory.mktemp("views")
    for trace, rate in (("a", "0.1"), ("b", "5")):
        record_script(in_folder(run_samebits, made), made / trace, SCRIPT, rate)
    return made


def test_the_summary_leads_with_the_answer_and_fits_a_screen(run_samebits, folder):
    done = run_samebits("diff", "a", "b", cwd=folder)
    lines = done.stdout.splitlines()
    assert done.returncode == 1
    assert lines[0].startswith("state (")
    assert "step 20" in done.stdout
    assert "judged on both sides" in " ".join(done.stdout.split())
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert "\x1b" not in done.stdout


def test_a_trace_is_identical_to_itself(run_samebits, folder):
    outcome = diff(in_folder(run_samebits, folder), "b", "b")
    assert (outcome["verdict"], outcome["status"]) == ("identical", 0)
    assert outcome["compared"][0]["steps"] == 600


def test_the_page_may_not_replace_a_trace(run_samebits, folder):
    before = (folder / "a").read_bytes()
    done = run_samebits("diff", "a", "b", "--html", "a", cwd=folder)
    assert (done.returncode, (folder / "a").read_bytes()) == (2, before)


@pytest.mark.skipif(not find_chromium(), reason="there is no chromium on PATH")
def test_the_page_plots_a_run_that_overflows_and_keeps_names_as_text(
    run_samebits, folder, tmp_path
):
    assert run_samebits("diff", "a", "b", "--html", "page.html", cwd=folder).returncode == 1
    with Browser(find_chromium(), tmp_path) as tab:
        tab.open(folder / "page.html")
        assert tab.texts("#drift h3")[0] == "Distance between the parameters"
        assert {"0", "1e20"} <= set(tab.texts("#drift figure:first-child text"))
        assert "∞, NaN" in tab.texts("#drift figure:nth-child(2) text")
        assert tab.evaluate("document.images.length") == 0
        assert tab.complaints() == []
        assert [url[:5] for url in tab.requests()] == ["file:"]
