"""`samebits portable` and `samebits.portable()`: gaps, exit statuses and what is put back."""

import json
import textwrap

import pytest
from audit_support import PYTHON, needs_torch
from portable_support import seen_by

pytestmark = needs_torch

GAP = """\
import torch
x = torch.rand(3)
for _ in range(2):
    x.lgamma()
print("went on")
"""


@pytest.fixture
def portable(samebits, tmp_path):
    def call(program, *flags, python=(PYTHON,)):
        (tmp_path / "train.py").write_text(textwrap.dedent(program))
        return samebits("portable", *flags, "--", *python, "train.py")

    return call


def test_a_gap_stops_the_run_with_its_name_and_line(portable):
    done = portable(GAP)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Stopped at 1 gap.\n  aten::lgamma has no portable kernel, at " in done.stderr
    assert done.stderr.endswith("train.py:4\n")


def test_the_flag_makes_it_a_listed_warning(portable):
    done = portable(GAP, "--allow-gaps", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["portable"], summary["promise"]) == (0, False, "portable-1")
    assert [(gap["operation"], gap["line"]) for gap in summary["gaps"]] == [("aten::lgamma", 4)]
    assert done.stderr.count("samebits: warning: aten::lgamma") == 1
    assert "went on" in done.stderr
    assert "Not portable: 1 gap" in done.stderr


def test_a_gap_that_the_program_swallows_is_status_2(portable):
    done = portable("import torch\ntry: torch.rand(3).lgamma()\nexcept Exception: pass")
    assert done.returncode == 2
    assert "caught the error of a gap" in done.stderr


def test_the_commands_status_is_passed_on(portable):
    assert portable("import torch\nraise SystemExit(7)").returncode == 7


def test_a_command_without_pytorch_is_status_2(portable):
    done = portable("print('nothing')")
    assert (done.returncode, done.stdout) == (2, "nothing\n")
    assert "nothing was made portable" in done.stderr


def test_a_process_that_escapes_is_status_2(portable):
    done = portable("import time, torch\ntime.sleep(3)", python=(PYTHON, "-I"))
    assert done.returncode == 2
    assert "Not portable: the process python" in done.stderr


def test_child_processes_are_portable_too(portable):
    done = portable(
        """
        import multiprocessing, torch
        def draw(_):
            torch.manual_seed(0)
            return torch.randn(50).exp().tolist()
        if __name__ == "__main__":
            for method in "fork", "spawn":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.map(draw, [0]) == [draw(0)]
        """,
        "--json",
    )
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["portable"], summary["processes"]) == (0, True, 2)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((), "name a command"),
        (("--isa", "vax", "--", "true"), "no instruction set 'vax', only scalar"),
        (("--", "./absent"), "cannot start ./absent"),
        (("--prepare", PYTHON, "--", "true"), "not both"),
    ],
)
def test_bad_usage_is_status_2(samebits, arguments, complaint):
    done = samebits("portable", *arguments)
    assert done.returncode == 2
    assert complaint in done.stderr


BLOCKS = """
import os, subprocess, sys, threading

@torch.library.custom_op("mine::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(2 * x.numpy())

def error_of(work):
    try:
        work()
    except Exception as error:
        return f"{type(error).__name__}: {error}"

def autocast():
    with torch.autocast("cpu"):
        x @ x

def in_backward():
    y = x.clone().requires_grad_()
    with samebits.portable(allow_gaps=True):
        out = y.lgamma().sum()
    out.backward()

def drawn():
    torch.manual_seed(0)
    return bits(torch.randn(300, 300).softmax(1).sum(0))

def stale_graph(name):
    weight = nn.Parameter(torch.ones(2))
    loss = (weight * weight).sum()
    loss.backward(retain_graph=True)
    getattr(torch.optim, name)([weight]).step()
    loss.backward()

def scaled_step():
    weight, scaler = nn.Parameter(torch.ones(2)), torch.amp.GradScaler("cpu")
    scaler.scale(weight.sum()).backward()
    scaler.step(torch.optim.SGD([weight], lr=0.5)), scaler.update()
    return weight.tolist()

class Attending(nn.Module):
    def forward(self, x):
        return F.rms_norm(F.scaled_dot_product_attention(x, x, x), [4]).topk(2)[0]

def switches():
    return [os.environ.get("SAMEBITS_PORTABLE"), os.environ["PYTHONPATH"],
            torch._C._is_multithreading_enabled(), torch.backends.cpu.get_cpu_capability(),
            torch.backends.mkldnn.enabled, torch.backends.cudnn.enabled,
            torch.backends.mha.get_fastpath_enabled(), torch.are_deterministic_algorithms_enabled()]

x = torch.rand(4, 4)
seen["before"] = drawn(), switches()
with samebits.portable() as block:
    seen["within"] = drawn()
    thread = threading.Thread(target=lambda: seen.update(thread=drawn()))
    thread.start(), thread.join()
    seen["gaps"] = {
        "bfloat16": error_of(lambda: x.bfloat16() + 1),
        "Complex": error_of(lambda: x.to(torch.complex64) * 2),
        "float64": error_of(lambda: x.double().exp()),
        "aten::mm": error_of(autocast),
        "aten::linalg_inv_ex": error_of(x.inverse),
        "aten::_fft_r2c": error_of(lambda: torch.fft.rfft(x)),
        "aten::poisson": error_of(lambda: torch.poisson(x)),
        "aten::lgamma": error_of(lambda: torch.arange(1, 4).lgamma()),
        "sparse": error_of(lambda: torch.sparse.sum(x.to_sparse())),
        "mine::twice": error_of(lambda: twice(x)),
        "in backward (LgammaBackward0)": error_of(in_backward),
    }
    seen["movement"] = error_of(lambda: [
        torch.cat([x.half().T.contiguous().flip(0)[[1, 0]], x.half()]).float().argmax(),
        (torch.arange(9) * 3 // 2).sum().item(), x.cumsum(0, dtype=torch.int32),
        x.to(torch.complex64).clone(), F.one_hot(torch.arange(3)),
        torch.empty(3, device="meta").exp(),
    ])
    seen["mistakes"] = [
        error_of(lambda: x @ torch.ones(3, 3)),
        error_of(lambda: x.sum(5)),
        error_of(lambda: F.nll_loss(x, torch.tensor([0, 1, 2, 9]))),
    ]
    seen["stale"] = [error_of(lambda: stale_graph(name)) for name in ("SGD", "Adam", "AdamW")]
    seen["scaled"] = scaled_step()
    net = nn.Sequential(nn.Conv2d(2, 3, 2), nn.ConvTranspose2d(3, 2, 3), nn.Flatten(2))
    net.append(nn.GRU(25, 4))
    images = torch.randn(2, 3, 2, 4, 4)
    seen["traced"] = [bits(f(images[1])[0]) for f in (net, torch.jit.trace(net, images[0]))]
    any_batch = [{0: torch.export.Dim("batch", max=9)}]
    seen["exported"] = error_of(lambda: torch.export.export(
        Attending(), (images[0],), dynamic_shapes=any_batch, strict=False))
    child = "import torch; torch.manual_seed(0); print(torch.randn(3).tolist())"
    seen["child"] = [json.loads(subprocess.check_output([sys.executable, "-c", child]))]
    torch.manual_seed(0)
    seen["child"].append(torch.randn(3).tolist())
    torch.set_flush_denormal(True)
    seen["subnormal"] = (torch.tensor([1e-30]) * 1e-10).item()
    f = lambda y: (y @ y).softmax(1).sum(0)
    seen["compiled"] = [bits(g(x)) for g in (f, torch.compile(f))]
seen["after"] = drawn(), switches()
seen["block"] = [block.promise, len(block.gaps), error_of(x.lgamma)]
seen["isa"] = error_of(samebits.portable(isa="vax").__enter__)
"""


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    return seen_by(BLOCKS, tmp_path_factory.mktemp("blocks"))


def test_a_block_holds_for_every_thread_and_leaves_nothing_behind(blocks):
    assert blocks["before"] == blocks["after"]
    assert blocks["thread"] == blocks["within"] != blocks["before"][0]
    assert blocks["block"] == ["portable-1", len(blocks["gaps"]) + 1, None]
    assert "no instruction set 'vax'" in blocks["isa"]


def test_each_kind_of_gap_raises_with_its_name_and_line(blocks):
    for name, error in blocks["gaps"].items():
        assert error.startswith("RuntimeError: samebits: "), name
        assert name in error
        assert "program.py:" in error


def test_data_movement_and_integers_pass_through(blocks):
    assert blocks["movement"] is None


def test_a_mistake_is_an_error_of_pytorchs_kind_and_no_gap(blocks):
    shapes, dimension, label = blocks["mistakes"]
    assert shapes.startswith("RuntimeError: aten::mm: the shapes [4, 4] and [3, 3]")
    assert dimension.startswith("IndexError")
    assert label == "IndexError: aten::nll_loss_forward: Target 9 is out of bounds."


def test_a_python_that_the_block_starts_is_portable(blocks):
    assert blocks["child"][0] == blocks["child"][1]


def test_autograd_still_notices_a_step_between_two_backward_passes(blocks):
    assert all("modified by an inplace operation" in error for error in blocks["stale"])


def test_a_loss_scaler_works(blocks):
    assert blocks["scaled"] == [0.5, 0.5]


def test_a_model_can_be_traced_and_exported(blocks):
    assert blocks["traced"][0] == blocks["traced"][1]
    assert blocks["exported"] is None


def test_nothing_is_flushed_or_compiled(blocks):
    assert blocks["subnormal"] > 0
    assert blocks["compiled"][0] == blocks["compiled"][1]
