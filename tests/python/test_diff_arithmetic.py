"""Other settings and kernels give `rounding`, and hide neither a fault nor a changed program."""

import os
import platform
import shlex
import subprocess

import pytest
from audit_support import SECOND_PYTHON
from record_support import (
    EXAMPLES,
    PYTHON,
    answer,
    diff,
    in_folder,
    needs_torch,
    record,
    record_example,
    record_script,
    roots,
)

from samebits import _executable

pytestmark = [
    needs_torch,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the settings are those of x86"),
]

PLAIN = {"OMP_NUM_THREADS": 1, "MKL_NUM_THREADS": None, "ATEN_CPU_CAPABILITY": None}
OTHER_ISA = {**PLAIN, "ATEN_CPU_CAPABILITY": "default"}
CAUSES = {"order", "fma", "math-library"}


def line_of(text, words):
    return next(n for n, line in enumerate(text.splitlines(), 1) if words in line)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("arithmetic")


@pytest.fixture(scope="module")
def here(run_samebits, folder):
    return in_folder(run_samebits, folder)


@pytest.fixture(scope="module")
def plain(here):
    record_example(here, "plain.trace", "arithmetic.py", env=PLAIN)
    return "plain.trace"


def test_other_settings_are_rounding_and_the_remedy_makes_the_runs_identical(here, plain):
    settings = {**OTHER_ISA, "OMP_NUM_THREADS": 2}
    record_example(here, "other.trace", "arithmetic.py", env=settings)
    outcome = diff(here, plain, "other.trace")
    (first,) = outcome["differences"]
    assert (outcome["verdict"], outcome["status"]) == ("rounding", 0)
    assert (first["operation"], first["cause"]) in {
        ("aten::uniform_", "fma"),
        ("aten::randn", "math-library"),
    }
    assert first["figures"]["variables"] in first["remedy"]

    advised = dict(word.split("=") for word in shlex.split(first["figures"]["variables"]))
    record_example(here, "fixed.trace", "arithmetic.py", env={**settings, **advised})
    assert diff(here, plain, "fixed.trace")["verdict"] == "identical"


def test_rounding_offers_the_portable_command_which_makes_the_runs_identical(here, folder, plain):
    record_example(here, "isa.trace", "arithmetic.py", env=OTHER_ISA)
    (offer,) = diff(here, plain, "isa.trace")["portable"]
    assert shlex.split(offer) == ["samebits", "portable", "--", PYTHON, f"{EXAMPLES}/arithmetic.py"]
    assert f"\n  {offer}\n" in here("diff", plain, "isa.trace", "--html", "isa.html").stdout
    assert "samebits portable -- " in (folder / "isa.html").read_text()

    command = os.path.abspath(_executable.executable()), *shlex.split(offer)[1:]
    record(here, "a-portable.trace", *command, env=PLAIN)
    record(here, "b-portable.trace", *command, env={**OTHER_ISA, "SAMEBITS_ISA": "scalar"})
    outcome = diff(here, "a-portable.trace", "b-portable.trace")
    assert (outcome["verdict"], outcome["portable"]) == ("identical", [])

    mixed = diff(here, "a-portable.trace", plain)
    assert "Only A ran under `samebits portable`" in mixed["differences"][0]["remedy"]
    assert mixed["portable"] == [offer]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="PyTorch would use one thread")
def test_an_unjudged_difference_is_settled_by_the_printed_command(here, folder, plain):
    threads = {**PLAIN, "OMP_NUM_THREADS": 2}
    record_example(here, "two threads", "arithmetic.py", env=threads, flags=["--judge", "none"])
    outcome = diff(here, plain, "two threads")
    assert (outcome["verdict"], outcome["status"]) == ("unproven", 1)

    (command,) = outcome["differences"][0]["commands"]
    programs = os.path.dirname(os.path.abspath(_executable.executable()))
    env = {name: value for name, value in _executable.environment().items() if name not in PLAIN}
    env["PATH"] = programs + os.pathsep + env["PATH"]
    subprocess.run(command, shell=True, cwd=folder, env=env, check=True, capture_output=True)
    settled = diff(here, plain, "two threads")
    assert answer(settled) == ("rounding", "order")
    assert "OMP_NUM_THREADS=1" in settled["differences"][0]["remedy"]


@pytest.mark.skipif(not SECOND_PYTHON, reason="SAMEBITS_SECOND_PYTHON names no other PyTorch")
def test_another_build_is_rounding(here, plain):
    record_example(here, "build.trace", "arithmetic.py", env=PLAIN, python=SECOND_PYTHON)
    outcome = diff(here, plain, "build.trace")
    if outcome["verdict"] == "identical":
        pytest.skip("the two builds have the same kernels")
    assert outcome["verdict"] == "rounding"
    assert outcome["cause"] in CAUSES
    assert "build of PyTorch" in outcome["differences"][0]["remedy"]


def test_rounding_hides_no_faulty_kernel(here, plain):
    record_example(here, "faulty.trace", "arithmetic.py", "--faulty-kernel", env=OTHER_ISA)
    outcome = diff(here, plain, "faulty.trace")
    rounding, fault = outcome["differences"]
    assert (outcome["verdict"], outcome["status"], rounding["verdict"]) == ("bug", 1, "rounding")
    assert (fault["operation"], fault["side"].upper()) == ("aten::tanh_backward", "B")
    assert fault["line"] == line_of((EXAMPLES / "arithmetic.py").read_text(), "model(x)")


# Each word on its command line changes something.
SCRIPT = """\
import contextlib, sys, torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

on = set(sys.argv[1:]).__contains__
torch.manual_seed(0)
torch.backends.mkldnn.enabled = not on("kernels")

@torch.library.custom_op("own::scale", mutates_args=())
def scale(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(x.detach().numpy() * (1.05 if on("custom") else 1))
scale.register_autograd(lambda context, gradient: gradient)

model = nn.ModuleList([nn.LSTM(6, 8, bidirectional=True), nn.Linear(16, 3)])
optimizer = torch.optim.Adam(model.parameters(), 1e-2, fused=on("kernels") or None)
for step in range(1, 5):
    x, y = torch.randn(5, 8, 6), torch.randint(3, (8,))
    h = model[0](x)[0][None]
    with sdpa_kernel(SDPBackend.MATH) if on("kernels") else contextlib.nullcontext():
        h = F.scaled_dot_product_attention(h, h, h)[0].mean(0)
    with torch.autocast("cpu", enabled=on("autocast")):
        out = model[1](h)
    loss = F.cross_entropy(scale(out.float()) * 4, y, label_smoothing=0.1 * on("smoothing"))
    loss = loss + (0.02 if on("weight") else 0.01) * (h.detach() if on("detach") else h).sum()
    if not on("accumulate"):
        optimizer.zero_grad(set_to_none=not on("kernels"))
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 0.1, foreach=not on("kernels"))
    optimizer.step()
    if on("kernels"):
        print(model[1].weight.norm().item())
    if on("write") and step == 2:
        model[1].weight.detach().numpy()[0] += 0.01
"""


@pytest.fixture(scope="module")
def drifted(here, folder):
    """What follows is compared with a run on another instruction set, so no hash helps."""
    record_script(here, folder / "drifted.trace", SCRIPT, env=OTHER_ISA)
    return "drifted.trace"


def test_other_kernels_are_rounding_and_logging_is_apart(here, folder, drifted):
    record_script(here, folder / "kernels.trace", SCRIPT, "kernels", env=OTHER_ISA)
    outcome = diff(here, drifted, "kernels.trace")
    (first,) = outcome["differences"]
    assert (first["verdict"], first["operation"]) == ("rounding", "aten::mkldnn_rnn_layer")
    assert "mkldnn.enabled = True" in first["remedy"]
    assert "extra-operations" in {aside["kind"] for aside in outcome["apart"]}


@pytest.mark.parametrize(
    ("change", "expected", "words"),
    [
        ("autocast", ("state", "program"), "out = "),
        ("smoothing", ("state", "program"), "label_smoothing"),
        ("weight", ("state", "program"), "0.02 if"),
        ("detach", ("state", "program"), None),
        ("accumulate", ("state", "program"), None),
        ("write", ("state", "parameters"), None),
        ("custom", ("unproven", None), None),
    ],
)
def test_rounding_hides_no_change(here, folder, drifted, change, expected, words):
    record_script(here, folder / "changed.trace", SCRIPT, change, env=PLAIN)
    outcome = diff(here, drifted, "changed.trace")
    assert roots(outcome)[0][0] == "rounding"
    assert roots(outcome)[1:] == [expected]
    if words:
        assert outcome["differences"][1]["line"] == line_of(SCRIPT, words)
