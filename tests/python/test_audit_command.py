"""What a user gets from `audit`, on programs with planted faults."""

import json
import os
import re
import subprocess
import textwrap
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
from audit_support import PYTHON, needs_torch

pytestmark = needs_torch

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())
SCRIPT = "tr<i>ain $(x).py"

# Each kernel is right but for one element, or for the tails.
PLANT = """
import warnings, torch
warnings.simplefilter("ignore")
library = torch.library.Library("aten", "IMPL")

def mm(a, b):
    out = (a.double()[:, :, None] * b.double()).sum(1).to(a.dtype)
    out[-1, -1] += a.dtype == torch.float32
    return out

def normal_(x, mean=0.0, std=1.0, *, generator=None):
    standard = torch.empty(x.shape).uniform_(-1, 1, generator=generator).erfinv() * 2**0.5
    return x.copy_(standard.clamp(-2.9, 2.9) * std + mean)

def addcdiv_(x, top, bottom, *, value=1):
    return x.copy_(x + 2 * value * top / bottom)

for kernel in (mm, normal_, addcdiv_):
    library.impl(kernel.__name__, kernel, "CPU")
"""

TRAINING = """
import plant, torch
torch.set_num_threads(1)
model = torch.nn.Sequential()
model.add_module("<b>first", torch.nn.Linear(5, 3, bias=False))
optimizer = torch.optim.Adam(model.parameters(), foreach=False)
for rows in range(2, 32):
    x = torch.rand(rows, 11)[:, 1::2]
    model(x).sum().backward()
    optimizer.step()
torch.empty(100_000).normal_()
torch.cov(torch.rand(2, 9))
print("trained")
"""


def write(folder, program):
    (folder / "plant.py").write_text(PLANT)
    (folder / SCRIPT).write_text(textwrap.dedent(program).lstrip())


@pytest.fixture(scope="module")
def audit(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    write(folder, TRAINING)
    (folder / "samebits-findings/mm-bug").mkdir(parents=True)
    (folder / "samebits-findings/mm-bug/reproduce.py").write_text("mine")
    flags = ["--all", "--json", "-o", "audit.json", "--html", "page.html", "--name", "node"]
    done = run_samebits("audit", *flags, "--", PYTHON, SCRIPT, cwd=folder)
    assert done.returncode == 1, done.stderr
    answer = json.loads(done.stdout)
    faults = {f["operation"]: f for f in answer["findings"] if f["verdict"] == "bug"}
    return SimpleNamespace(folder=folder, done=done, answer=answer, faults=faults)


def test_repeats_and_callers_fold_into_one_finding(audit):
    assert set(audit.faults) == {"aten::mm", "aten::normal_", "torch.optim.Adam"}
    mm = audit.faults["aten::mm"]
    assert (mm["calls"], mm["step"], mm["last_step"]) == (61, 1, 31)
    assert mm["within"] == "aten::cov"
    assert (audit.answer["verdict"], audit.answer["passed"]) == ("bug", False)
    assert "trained" in audit.done.stderr


def test_a_finding_names_the_call_and_its_place(audit):
    mm = audit.faults["aten::mm"]
    assert [(t["name"], t["format"], t["shape"], t["strides"]) for t in mm["tensors"]] == [
        ("self", "float32", [2, 5], [11, 2]),
        ("mat2", "float32", [5, 3], [1, 5]),
    ]
    assert (mm["site"]["file"], mm["site"]["line"]) == (SCRIPT, 8)
    assert "<b>first" in mm["site"]["module"]
    assert [(site["line"], site.get("backward")) for site in mm["elsewhere"]] == [
        (8, "MmBackward0"),
        (11, None),
    ]
    assert mm["worst"]["got"] - mm["worst"]["truth"] == pytest.approx(1)
    assert mm["worst"]["allowance"] < 1e-5


def test_the_counts_add_up(audit):
    counts = audit.answer["operations"]
    found = sum(finding["calls"] for finding in audit.answer["findings"])
    spoilt = 1  # cov
    assert (
        counts["seen"] == counts["judged"] == counts["exact"] + counts["rounded"] + found + spoilt
    )
    assert sum(counts["shares"].values()) == pytest.approx(1)
    assert 0 < audit.answer["arithmetic"]["judged"] < counts["judged"]


def test_the_report_is_small_and_the_page_keeps_text(audit):
    text = (audit.folder / "audit.json").read_text()
    jsonschema.validate(json.loads(text), SCHEMA)
    assert len(text) < 15_000
    page = (audit.folder / "page.html").read_text()
    assert "tr&lt;i&gt;ain $(x).py:8" in page
    assert "&lt;b&gt;first" in page
    assert "<b>first" not in page


def test_reproducers_tell_the_fault_from_its_mending(audit):
    assert (audit.folder / "samebits-findings/mm-bug/reproduce.py").read_text() == "mine"
    scripts = [audit.folder / finding["reproducer"] for finding in audit.faults.values()]
    runner = """
        import runpy, sys, torch
        sys.modules["numpy"] = sys.modules["safetensors"] = None
        def statuses():
            for script in sys.argv[1:]:
                try:
                    runpy.run_path(script)
                except SystemExit as end:
                    yield end.code
        sound = list(statuses())
        import plant
        print(sound, list(statuses()), torch.get_num_threads())
    """
    command = [PYTHON, "-c", textwrap.dedent(runner), *scripts]
    done = subprocess.run(command, cwd=audit.folder, capture_output=True, text=True)
    assert done.stdout.endswith("[0, 0, 0] [1, 1, 1] 1\n"), done.stdout + done.stderr
    worst = audit.faults["aten::mm"]["worst"]
    assert f"got {worst['got']}, true value {worst['truth']}, allowance" in done.stdout
    assert not any("ain $(x)" in script.read_text() for script in scripts)


def test_the_inputs_are_safetensors(audit):
    reader = pytest.importorskip("safetensors.torch")
    script = audit.folder / audit.faults["aten::mm"]["reproducer"]
    tensors = reader.load_file(script.with_name("inputs.safetensors"))
    assert {name: list(t.shape) for name, t in tensors.items()} == {
        "self.memory": [21],
        "mat2": [5, 3],
    }


def test_findings_outlast_a_kill_and_fit_one_screen(samebits, tmp_path):
    write(tmp_path, "import os, plant, torch\ntorch.eye(3) @ torch.eye(3)\nos.kill(os.getpid(), 9)")
    (tmp_path / "tmp").mkdir()
    done = samebits("audit", "-o", "a.json", "--", PYTHON, SCRIPT, env={"TMPDIR": tmp_path / "tmp"})
    assert done.returncode == 2
    assert done.stdout.startswith("The program was killed by SIGKILL")
    assert "Problems found: a bug in 1 operator" in done.stdout
    assert "self: float32 3x3, strides (3, 1)" in done.stdout
    assert "python samebits-findings/mm-bug/reproduce.py" in done.stdout
    assert re.search(r"arithmetic +1 +1 +100.0%", done.stdout)
    lines = done.stdout.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert not list((tmp_path / "tmp").glob("samebits-audit-*"))
    assert "1 unfinished audit" in samebits("check", "a.json").stdout


def test_a_sound_program_passes_even_if_it_leaves_at_once(samebits, tmp_path):
    done = samebits(
        "audit", "--", PYTHON, "-c", "import os, torch; torch.eye(2).sum(); os._exit(0)"
    )
    assert (done.returncode, done.stdout[:15]) == (0, "No fault found:")
    assert not os.listdir(tmp_path)


def test_seeing_nothing_is_no_pass(samebits):
    done = samebits("audit", "--json", "--", "true")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["verdict"], answer["passed"]) == (2, "unproven", False)
    assert "No PyTorch operation was seen" in answer["answer"]


@pytest.mark.parametrize("flag", ["-o", "--html", "--calls", "--reproducers"])
def test_no_output_replaces_the_program(samebits, tmp_path, flag):
    (tmp_path / "train.py").write_text("open('ran', 'w')")
    done = samebits("audit", flag, "./train.py", "--", PYTHON, "train.py")
    assert (done.returncode, done.stdout) == (2, "")
    assert "train.py" in done.stderr
    assert os.listdir(tmp_path) == ["train.py"]
    assert (tmp_path / "train.py").read_text() == "open('ran', 'w')"
