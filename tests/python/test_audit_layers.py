"""Reductions, normalisations, softmax and losses, as PyTorch really computes them."""

import pytest
from audit_support import audited_calls, findings, needs_torch

pytestmark = needs_torch

HELPERS = """
    FORMATS = (torch.float64, torch.float32, torch.bfloat16, torch.float16)
    INF = float("inf")

    def images(dtype, shape=(3, 4, 5, 6)):
        x = (torch.randn(shape) * 2 + 0.5).to(dtype)
        wide = torch.cat([x, x], -1)
        return [x, x.contiguous(memory_format=torch.channels_last), wide[..., ::2]]

    def both_ways(f, x):
        y = f(x.detach().requires_grad_())
        y.backward(torch.randn(y.shape).to(y.dtype))

    def affine(layer):
        for parameter in layer.parameters():
            parameter.data.normal_()
        return layer
"""

# The operators that each snippet must put under a rule, and the snippet.
SOUND = {
    "reductions": (
        "sum nansum mean var std var_mean std_mean cumsum logsumexp linalg_vector_norm",
        """
        for dtype in FORMATS:
            for x in images(dtype):
                for dim in (1, (2, 3), (0, 1, 2, 3)):
                    x.sum(dim, keepdim=True), x.mean(dim), x.logsumexp(dim)
                    x.var(dim), x.std(dim, correction=0)
                    torch.var_mean(x, dim), torch.std_mean(x, dim, keepdim=True)
                    [torch.linalg.vector_norm(x, order, dim) for order in (1, 2, INF, -INF)]
                x.cumsum(1), x.sum(dtype=torch.float32), x.masked_fill(x > 2, torch.nan).nansum(3)
        torch.sum(torch.randn(4, 5), 0, out=torch.empty(5)), torch.randn(7).cumsum_(0)
        torch.tensor(2.5).sum(0), torch.empty(0, 3).sum(0), torch.empty(0).mean()
        torch.var_mean(torch.tensor([1, INF, 2])), torch.tensor([1, INF, -INF]).sum()
        """,
    ),
    "exact": (
        "max min amax amin aminmax argmax argmin sum cumsum _foreach_norm",
        """
        whole = torch.randint(-3, 4, (3, 4, 5, 6))
        for x in [*images(torch.bfloat16), whole, whole.float().masked_fill(whole > 2, torch.nan)]:
            x.max(), x.min(1), x.amax((0, 2)), x.amin(), x.aminmax(dim=2), x.argmax(), x.argmin(3)
        whole.sum((0, 2)), whole.cumsum(1), (whole > 0).sum(), whole.sum(dtype=torch.float32)
        [torch._foreach_norm(images(torch.float32), order) for order in (1, 2, INF)]
        """,
    ),
    "normalisations": (
        "native_layer_norm native_batch_norm native_group_norm rms_norm native_layer_norm_backward "
        "native_batch_norm_backward native_group_norm_backward",
        """
        for dtype in FORMATS[:2]:
            for x in images(dtype):
                for layer in (
                    torch.nn.LayerNorm((5, 6)), torch.nn.LayerNorm(6, elementwise_affine=False),
                    torch.nn.RMSNorm(6), torch.nn.GroupNorm(2, 4), torch.nn.BatchNorm2d(4),
                    torch.nn.BatchNorm2d(4).eval(), torch.nn.BatchNorm2d(4, affine=False),
                    torch.nn.InstanceNorm2d(4, affine=True, track_running_stats=True),
                ):
                    both_ways(affine(layer).to(dtype), x)
        """,
    ),
    "16-bit normalisations": (
        "native_layer_norm native_batch_norm native_group_norm native_batch_norm_backward",
        """
        for dtype in FORMATS[2:]:
            for parameters in (dtype, torch.float32):
                for x in images(dtype)[:2]:
                    F.layer_norm(x, (6,), torch.randn(6).to(parameters))
                    affine(torch.nn.GroupNorm(2, 4)).to(parameters)(x)
                    for training in (True, False):
                        layer = affine(torch.nn.BatchNorm2d(4)).to(parameters).train(training)
                        both_ways(layer, x)
        """,
    ),
    "large means": (
        "native_layer_norm native_batch_norm native_group_norm",
        """
        x = torch.randn(2, 4, 16, 16) + 1000
        F.group_norm(x, 2), F.layer_norm(x, (16, 16)), torch.nn.BatchNorm2d(4)(x)
        torch.nn.BatchNorm2d(4)(torch.full((2, 4, 16, 16), 3.3))
        """,
    ),
    "softmax": (
        "_softmax _log_softmax _safe_softmax _softmax_backward_data _log_softmax_backward_data",
        """
        for f in (torch.softmax, torch.log_softmax):
            for dtype in FORMATS:
                for dim in (1, -1):
                    both_ways(lambda x: f(x, dim), images(dtype)[dim])
            both_ways(lambda x: f(x, 1), torch.randn(2, 50257) * 3)
            special = torch.tensor([[0, -INF], [-INF, -INF], [0, INF], [0, torch.nan]])
            f(special, 1)
        torch._safe_softmax(special, 1)
        """,
    ),
    "labels": (
        "nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward",
        """
        for reduction in ("none", "mean", "sum"):
            for weight in (None, torch.rand(4)):
                for shape in ((4,), (9, 4), (2, 4, 3, 5)):
                    labels = torch.randint(4, shape[:1] + shape[2:] if shape[1:] else ())
                    options = {"ignore_index": 2, "reduction": reduction}
                    x = torch.randn(shape)
                    both_ways(lambda x: F.nll_loss(x, labels, weight, **options), x)
        both_ways(lambda x: F.nll_loss(x, torch.full((3,), -100)), torch.randn(3, 4))
        """,
    ),
    "losses": (
        "mse_loss mse_loss_backward smooth_l1_loss smooth_l1_loss_backward huber_loss "
        "huber_loss_backward binary_cross_entropy binary_cross_entropy_backward "
        "binary_cross_entropy_with_logits",
        """
        for dtype in FORMATS:
            x, y, w = (t.to(dtype) for t in (torch.randn(7, 9) * 2, *torch.rand(2, 7, 9)))
            for r in ("none", "mean", "sum"):
                both_ways(lambda x: F.mse_loss(x, y, reduction=r), x)
                both_ways(lambda x: F.huber_loss(x, y, reduction=r, delta=0.7), x)
                both_ways(lambda x: F.smooth_l1_loss(x, y, reduction=r, beta=0.7), x)
                both_ways(lambda x: F.binary_cross_entropy(x, y, w, reduction=r), (x / 2).sigmoid())
                F.binary_cross_entropy_with_logits(x * 9, y, w, reduction=r, pos_weight=w * 3)
        """,
    ),
}

# Faults that some versions have. Each snippet ends in `wrong`, which PyTorch itself works out in
# float64, and marks a wrong result with a call of `aten::triu`.
FAULTS = {
    "native_group_norm": """
        x = (torch.randn(2, 6, 12, 12) + 200).contiguous(memory_format=torch.channels_last)
        wrong = (F.group_norm(x, 3) - F.group_norm(x.double().contiguous(), 3)).abs().max() > 2e-3
    """,
    "linalg_vector_norm": """
        x = torch.full((3_000_000,), 0.7)
        wrong = (x.norm() / x.double().norm() - 1).abs() > 2**-12
    """,
    "sum": """
        torch.set_num_threads(2)
        wrong = torch.tensor([3.0, -3.0]).half().repeat_interleave(30_000).sum() != 0
    """,
    "native_batch_norm_backward": """
        x = torch.randn(1, 2, 300, 300).half().requires_grad_()
        torch.nn.BatchNorm2d(2)(x).backward(torch.ones(()).half().expand_as(x))
        wrong = not x.grad.isfinite().all()
    """,
}


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    snippets = {"helpers": HELPERS} | {name: text for name, (_, text) in SOUND.items()}
    for name, text in FAULTS.items():
        snippets[name] = text + "    if wrong: torch.ones(1, 1).triu()"
    return audited_calls(run_samebits, tmp_path_factory.mktemp("layers"), snippets)


@pytest.mark.parametrize("name", SOUND)
def test_sound_calls_are_under_a_rule_and_clean(calls, name):
    for operator in SOUND[name][0].split():
        own = [call for call in calls[name] if call["operation"] == f"aten::{operator}"]
        assert {call["basis"] for call in own} == {"rule"}, operator
        assert [call for call in own if call["verdict"] not in ("exact", "rounding")] == []


@pytest.mark.parametrize("operator", FAULTS)
def test_a_real_fault_is_found_just_where_it_occurs(calls, operator):
    wrong = any(call["operation"] == "aten::triu" for call in calls[operator])
    found = {call["operation"] for call in findings(calls[operator])}
    assert (f"aten::{operator}" in found) == wrong
