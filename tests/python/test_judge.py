"""samebits.judge: what the kernel is given, and what its user is told."""

import signal

import pytest
import torch
from judge_support import CUBE, LEGAL, STATE, draw, indices, torch_adam
from torch.nn import functional as F

from samebits import Error, judge
from samebits.testing import UnprovenWarning, assert_conforms


def test_probes_keep_the_form_and_some_are_smaller():
    x, seen = draw(6, 40, 2).transpose(0, 1), []

    def kernel(x, shape, *, eps):
        seen.append((x.shape, x.stride(), shape, eps))
        return F.layer_norm(x, shape, eps=eps)

    assert judge("layer_norm", kernel, x, (6, 2), eps=1e-3)
    assert seen.count((x.shape, x.stride(), (6, 2), 1e-3)) > 2
    assert all(len(shape) == 3 and row == shape[1:] for shape, _, row, _ in seen)
    assert min(shape.numel() for shape, *_ in seen) < x.numel()


def test_adams_probes_change_only_the_numbers_that_were_given():
    seen = []

    def kernel(*state, **numbers):
        seen.append(numbers)
        return torch_adam(*state, **numbers)

    assert judge("adam", kernel, *STATE, step=5000)
    assert {tuple(numbers) for numbers in seen} == {("step",)}
    assert {type(numbers["step"]) for numbers in seen} == {int}
    assert len({numbers["step"] for numbers in seen}) > 1


def test_a_kernel_in_place_harms_nothing_and_need_return_nothing():
    state = [tensor.clone().requires_grad_() for tensor in STATE]

    def kernel(p, g, m, v, **numbers):
        torch_adam(p, g, m, v, **numbers)
        g.zero_()

    assert judge("adam", kernel, *state, step=1, lr=0.1, betas=(0.9, 0.999)).verdict in LEGAL
    assert all(map(torch.equal, state, STATE))


@pytest.mark.parametrize("narrow", [torch.float16, torch.bfloat16, torch.float8_e4m3fn])
def test_narrow_operands_may_give_float32(narrow):
    a, b, c = draw(3, 16, dtype=narrow), draw(16, 4, dtype=narrow), draw(3, 4)

    def kernel(c, a, b):
        assert (c.dtype, a.dtype) == (torch.float32, narrow)
        return c + a.float() @ b.float()

    assert judge("addmm", kernel, c, a, b).verdict in LEGAL
    assert judge("addmm", kernel(c, a, b), c, a, b).verdict in LEGAL
    assert not judge("addmm", kernel(c, a, b).bfloat16().float(), c, a, b)


def test_either_of_pytorchs_defaults_for_rms_norm_is_right_and_no_other():
    x = draw(3, 8, dtype=torch.bfloat16) / 1000

    def with_eps(eps):
        return lambda x, shape: F.rms_norm(x.float(), shape, eps=eps).bfloat16()

    assert judge("rms_norm", with_eps(2**-23), x, (8,))
    assert "PyTorch 2.6" in assert_conforms("rms_norm", with_eps(2**-7), x, (8,)).explanation
    assert not judge("rms_norm", with_eps(1e-5), x, (8,))


def test_a_plain_number_is_taken_in_the_inputs_format():
    assert judge("sum", lambda x: x.double().sum().item(), draw(100)).verdict == "exact"


@pytest.mark.parametrize(
    ("arguments", "attrs", "message"),
    [
        (("summ", torch.sum, CUBE), {}, "no operation 'summ'; expected one of: .* sum,"),
        ((torch.sum, CUBE), {}, "expected the operation's name"),
        (("sum", CUBE.sum(0), CUBE), {"dim": 1}, r"shape \(3, 5\), got float32 of shape \(4, 5\)"),
        (("sum", lambda x: x.sum().half(), CUBE), {}, "as float32 of shape .*got float16"),
        (("sum", lambda x: x.sum().int(), CUBE), {}, "as float32 of .*got int32"),
        (("sum", lambda x: x.sum().cfloat(), CUBE), {}, "got an array of complex64"),
        (("sum", lambda x: None, CUBE), {}, "got None"),
        (("sum", torch.sum, [1.0, 2.0]), {}, "'input' as an array of float64, float32"),
        (("sum", torch.sum, indices(3, 3)), {}, "'input' as float64, .*got int64"),
        (("sum", torch.sum, CUBE.to_sparse()), {}, "got a sparse"),
        (("sum", torch.sum, CUBE), {"dim": 3}, "from -3 to 2, got 3"),
        (("sum", torch.sum, CUBE), {"dim": (0, -3)}, "different dimensions"),
        (("sum", torch.sum, CUBE), {"dims": 0}, r"no argument 'dims'; expected sum\(input, dim"),
        (("sum", torch.sum, CUBE, 0), {"axis": 0}, "got 'dim' twice"),
        (("sum", torch.sum, CUBE), {"dtype": torch.half}, "the input's format or a wider one"),
        (("softmax", torch.softmax, CUBE), {}, "needs 'dim'"),
        (("norm", torch.norm, CUBE), {"p": 1}, "'p' as 2"),
        (("linalg.norm", torch.linalg.norm, draw(2, 2), 2), {}, "'fro' for a matrix"),
        (("mm", torch.mm, draw(2, 3), draw(4, 2)), {}, r"3 rows, .*got float32 of shape \(4, 2\)"),
        (("addmm", torch.addmm, draw(3), draw(2, 2), draw(2, 2)), {}, r"broadcasts to .*\(2, 2\)"),
        (("layer_norm", F.layer_norm, CUBE, (4,)), {}, r"last extents of .* \(3, 4, 5\)"),
        (("adam", torch_adam, *STATE), {"step": 0}, "a count from 1"),
        (("adam", STATE[0], *STATE), {"step": 1}, r"the new \(p, m, v\)"),
    ],
)
def test_an_error_says_what_was_expected(arguments, attrs, message):
    with pytest.raises(Error, match=message):
        judge(*arguments, **attrs)


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("turn", [1, 2])
def test_a_kernels_exception_on_the_given_shape_reaches_the_caller(failure, turn):
    calls = []

    def kernel(x):
        calls.extend([x] * (x.shape == CUBE.shape))
        if len(calls) >= turn:
            raise failure
        return x.sum()

    with pytest.raises(failure):
        judge("sum", kernel, CUBE)


def test_a_signal_between_calls_raises_its_own_exception():
    def ring(*_):
        raise SystemExit("time is up")

    def kernel(x, dim):
        result = x.softmax(dim)
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        return result

    previous = signal.signal(signal.SIGALRM, ring)
    try:
        with pytest.raises(SystemExit, match="time is up"):
            judge("softmax", kernel, draw(200_000), 0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_a_kernel_may_refuse_other_shapes_or_be_spared_them():
    x = draw(4, 100)
    judgement = judge("sum", lambda x, dim: x.view(4, 100).sum(dim), x, dim=1)
    assert judgement.verdict in LEGAL
    assert "refused" in judgement.explanation
    fixed = judge("mean", lambda x, dim: x.sum(dim) / 100, x, dim=1)
    assert fixed.verdict == "bug"
    assert "same_shape" in fixed.explanation
    assert judge("mean", lambda x, dim: x.sum(dim) / 100, x, dim=1, same_shape=True)


def test_a_kernel_that_ignores_an_argument_is_told_so():
    a, b = draw(3, 9), draw(9, 4)
    judgement = judge("mm", lambda a, _: a @ b, a, b)
    assert judgement.verdict == "bug"
    assert "stays the same when 'mat2' changes" in str(judgement)
    assert "stays the same" not in str(judge("mm", lambda a, b: a @ b + 1, a, b))


def test_guard_bytes_catch_stray_and_missing_writes():
    def skips(x, dim, out):
        out[:-1] = x.sum(dim)[:-1]

    def overruns(x, dim, out):
        torch.sum(x, dim, out=out).as_strided((len(out) + 1,), (1,))[-1] = 0

    def fills_a_gap(x):
        x.as_strided((2,), (1,))[1] = 0
        return x.sum()

    x, out = draw(4, 9), torch.zeros(4)
    assert judge("sum", torch.sum, x, 1, out=out).verdict in LEGAL
    for kernel, cause in (skips, "missing-write"), (overruns, "stray-write"):
        judgement = judge("sum", kernel, x, 1, out=out)
        assert (judgement.verdict, judgement.cause) == ("bug", cause)
    assert not out.any()
    assert judge("sum", fills_a_gap, draw(20)[::2], same_shape=True).cause == "stray-write"


def narrowed(a, b):
    return a.bfloat16().float() @ b.bfloat16().float()


def test_a_switch_makes_precision_requested():
    a, b = draw(4, 64), draw(64, 4)
    hidden = judge("mm", narrowed, a, b)
    assert (hidden.verdict, hidden.cause, hidden.requested) == ("precision", "tf32", False)
    torch.set_float32_matmul_precision("medium")
    try:
        asked = assert_conforms("mm", narrowed, a, b)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert (asked.verdict, asked.requested_by) == ("precision", "matmul_bf16=on")


def test_the_assertion_fails_with_the_explanation_unless_the_cause_is_accepted():
    a, b = draw(4, 64), draw(64, 4)
    assert assert_conforms("mm", torch.mm, a, b).verdict in LEGAL
    with pytest.raises(AssertionError, match=r"(?s)precision, tf32.*got .*true .*allowance"):
        assert_conforms("mm", narrowed, a, b, accept=["drift"])
    assert assert_conforms("mm", narrowed, a, b, accept="tf32").verdict == "precision"
    with pytest.raises(AssertionError, match="mm: bug"):
        assert_conforms("mm", lambda a, b: a[:, 1:] @ b[1:], a, b, accept="tf32")


def test_an_accepted_cause_hides_no_other():
    def flushed(x):
        return x * (x.abs() >= 2**-126)

    def kernel(a, b):
        return flushed(narrowed(flushed(a), flushed(b)))

    causes = {"tf32", "flush-to-zero"}
    for cause in causes:
        judgement = judge("mm", kernel, draw(4, 64), draw(64, 4), accept=cause)
        assert (judgement.conforms, {cause, judgement.cause}) == (False, causes)
    assert judge("mm", kernel, draw(4, 64), draw(64, 4), accept=causes)


def test_unproven_warns_and_fails_only_if_strict():
    x = 1e6 + draw(1, 4000) / 16
    arguments = "layer_norm", F.layer_norm(x.double(), (4000,)).float() + 1e-5, x, (4000,)
    with pytest.warns(UnprovenWarning):
        assert_conforms(*arguments)
    with pytest.raises(AssertionError, match="unproven"):
        assert_conforms(*arguments, strict=True)
