"""Where the hook says that a call was made, what it sees through, and what it admits to missing."""

import pytest
from audit_support import needs_torch
from hook_support import audit_program

pytestmark = needs_torch

# Each product has a size of its own, by which its call is found.
PROGRAM = """
import atexit, threading
ended = threading.Event()
atexit.register(lambda: ended.set() or daemon.join())  # this runs after the hook has ended
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

def product(n, **options):
    return torch.ones(n, n, **options).mm(torch.ones(n, n, **options))

class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * x
    @staticmethod
    def backward(context, gradient):
        return gradient.erf()

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(3, 3), nn.Tanh())])
    def again(self, x):
        return x.sin().exp()  # again
    def forward(self, x):
        x = self.blocks[0](x)  # block
        x = checkpoint(self.again, x, use_reentrant=False)
        return Square.apply(x)  # square

for _ in range(2):
    torch.ones(2, requires_grad=True).sigmoid().sum().backward()
net = Net()
optimizer = torch.optim.SGD(net.parameters())
for _ in range(2):
    optimizer.zero_grad()
    net(torch.ones(2, 3)).sum().backward()
    optimizer.step()

class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))

class Doubling(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return 2 * function(*args, **(kwargs or {}))

with Passing():
    product(11)
with Doubling():
    product(12)
with torch.inference_mode():
    product(13).add_(1)
thread = threading.Thread(target=product, args=(14,))
thread.start()
thread.join()
try:
    torch.ones(2, 3).mm(torch.ones(2, 3))
except RuntimeError:
    product(15)
torch.func.grad(lambda x: x.mm(x.T).sum())(torch.ones(16, 1))
torch.vmap(lambda x: x.cos())(torch.ones(17, 2))
torch.jit.CompilationUnit("def f(x):\\n  return x + x.mm(x)\\n").f(torch.ones(18, 18))
product(19, device="meta")
with torch._subclasses.FakeTensorMode():
    product(20)
torch.ones(21, dtype=torch.complex64).fill_(2j)
aliased = torch.arange(22.0)
aliased.mul_(aliased)

class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return function(torch.ones(2))

torch.Tensor._make_wrapper_subclass(Wrapper, (2,)).neg()
library = torch.library.Library("mine", "DEF")
library.define("twice(Tensor x) -> Tensor")
library.impl("twice", lambda x: product(23), "CPU")
torch.ops.mine.twice(torch.ones(2))
@torch.library.custom_op("mine::decorated", mutates_args=())
def decorated(x: torch.Tensor) -> torch.Tensor:
    return x + 1
decorated(torch.ones(2))
torch.eye(2).to_sparse().mm(torch.ones(2, 2))
nn.functional.linear(torch.nested.nested_tensor([torch.ones(1, 2)]), torch.ones(2, 2))
torch.ones(2, dtype=torch.complex64).conj().exp()
with torch.autograd.forward_ad.dual_level():
    torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2)).log()
torch.compile(lambda x: x + 1, backend="aot_eager")(torch.ones(2))
for _ in torch.utils.data.DataLoader([torch.ones(2)] * 4, 2, num_workers=2,
                                     multiprocessing_context="fork"):
    product(24)

def forever():
    while not ended.is_set():
        torch.ones(25).neg()

daemon = threading.Thread(target=forever, daemon=True)
daemon.start()
"""


def line_of(mark):
    return 1 + next(i for i, line in enumerate(PROGRAM.split("\n")) if line.endswith(f"# {mark}"))


@pytest.fixture(scope="module")
def audit(run_samebits, tmp_path_factory):
    return audit_program(run_samebits, tmp_path_factory.mktemp("sight"), PROGRAM)


def calls_of(audit, name):
    return [call for call in audit.calls if call["operation"] == f"aten::{name}"]


def places_of(audit, name):
    return {(call["line"], call["module"], call["backward"]) for call in calls_of(audit, name)}


def sized(audit, name, shape):
    return [call for call in calls_of(audit, name) if call["tensors"]["self"].endswith(f" {shape}")]


def test_nothing_is_blamed(audit):
    assert audit.status == 0, (audit.errors, audit.summary)


def test_a_forward_call_has_its_line_and_module(audit):
    assert places_of(audit, "tanh") == {(line_of("block"), "blocks.0.1 (Tanh)", "")}


def test_a_backward_call_has_those_of_its_forward_call(audit):
    expected = line_of("block"), "blocks.0.1 (Tanh)", "TanhBackward0"
    assert places_of(audit, "tanh_backward") == {expected}
    assert places_of(audit, "erf") == {(line_of("square"), "Net", "SquareBackward")}


def test_a_recomputed_call_has_its_own_line(audit):
    assert [call["line"] for call in calls_of(audit, "sin")] == [line_of("again")] * 4


@pytest.mark.parametrize("name", ["tanh", "tanh_backward", "sigmoid", "sigmoid_backward"])
def test_steps_are_counted_with_an_optimizer_or_without(audit, name):
    assert [call["step"] for call in calls_of(audit, name)] == [1, 2]


@pytest.mark.parametrize("size", [11, 12, 13, 14, 15, 18, 23])
def test_a_product_is_judged_once_wherever_it_runs(audit, size):
    assert [call["verdict"] for call in sized(audit, "mm", f"{size}x{size}")] == ["exact"]


def test_the_calls_of_torch_func_are_judged(audit):
    assert sized(audit, "mm", "16x1")
    assert sized(audit, "cos", "17x2")


def test_an_argument_that_is_also_written_is_judged_as_it_was(audit):
    assert [call["verdict"] for call in sized(audit, "mul_", "22")] == ["exact"]


def test_meta_and_fake_tensors_are_passed_over(audit):
    assert sized(audit, "mm", "19x19") + sized(audit, "mm", "20x20") == []
    assert audit.unseen("other devices") == []
    assert audit.unseen("tensor subclasses") == ["aten::neg"]


def test_forks_leave_the_parents_audit_whole(audit):
    assert len(sized(audit, "mm", "24x24")) == 2


@pytest.mark.parametrize(
    ("kind", "example"),
    [
        ("custom kernels", "mine::twice"),
        ("custom kernels", "mine::decorated"),
        ("sparse tensors", "aten::mm"),
        ("nested tensors", "aten::linear"),
        ("lazily conjugated, negated or zero tensors", "aten::exp"),
        ("forward-mode derivatives", "aten::log"),
        ("compiled graphs", "torch.compile"),
        ("other processes", "a fork, such as a DataLoader's worker"),
    ],
)
def test_what_cannot_be_seen_is_named(audit, kind, example):
    assert example in audit.unseen(kind)


def test_every_other_call_could_be_copied_and_judged(audit):
    assert [one for one in audit.summary["unseen"] if one["kind"].startswith("calls")] == []
