"""Operators without a rule, and pooling, on a real PyTorch."""

import pytest
from audit_support import audited_calls, findings, needs_torch

pytestmark = needs_torch

LEGAL = {
    "fft": "torch.fft.irfft(torch.fft.rfft(torch.sin(torch.arange(1009) * 0.1)))",
    "ill_conditioned": """
        i = torch.arange(9.0)
        hilbert = 1 / (i[:, None] + i + 1)
        for name in ("inv", "det", "slogdet", "qr", "lu", "eigh", "eig", "svd", "pinv"):
            getattr(torch.linalg, name)(hilbert)
        torch.linalg.inv_ex(torch.arange(1.0, 17).view(4, 4))
    """,
    "distance_to_itself": """
        x = torch.randn(40, 16, requires_grad=True)
        torch.cdist(x, x)
        torch.pdist(x, torch.inf).sum().backward()
    """,
    "nearest_neighbour_on_an_edge": """
        for mode in ("nearest", "nearest-exact"):
            for size, to in ((14, 46), (26, 22), (2, 82)):
                F.interpolate(torch.randn(1, 2, size, size), size=to, mode=mode)
    """,
    "sampling_on_pixel_centres": """
        grid = F.affine_grid(torch.eye(2, 3)[None], (1, 1, 50, 50), False).requires_grad_()
        F.grid_sample(torch.randn(1, 1, 50, 50), grid, align_corners=False).sum().backward()
    """,
    "sampling_on_the_border": """
        grid = torch.tensor([1 - 2.0**-24, -1e-9]).view(1, 1, 1, 2).requires_grad_()
        F.grid_sample(torch.randn(1, 1, 9, 9), grid, "bilinear", "border", True).sum().backward()
    """,
    "bin_edges": "torch.histc(torch.linspace(0, 0.99, 1001), 10, 0, 0.99)",
    "zeros_of_functions": """
        x = torch.linspace(-12, 12, 2001)
        x.lgamma(), x.digamma(), x.sinc(), torch.special.bessel_j0(x), torch.special.airy_ai(x)
    """,
    "rounded_scalars": """
        x = (torch.arange(100) * 0.1).bfloat16()
        torch.isin(x, 0.1), torch.fmod(x, 0.1), torch.nan_to_num(x / 0), x.round(decimals=1)
    """,
    "ties": """
        x = torch.randn(8, 300).relu().bfloat16()
        x.topk(200, sorted=False), x.t().sort(0), x.mode(), x.median(1), x.cummax(1)
    """,
    "workspace": """
        scores = torch.randn(50, 2, 20).log_softmax(2).requires_grad_()
        F.ctc_loss(scores, torch.randint(1, 20, (2, 10)), [50, 30], [10, 6]).backward()
    """,
    "composites": """
        x = torch.randn(16, 100).bfloat16()
        F.cosine_similarity(x, x.flip(0)), F.pairwise_distance(x, x), torch.corrcoef(x)
    """,
}

# For each operator to blame, an expression and its true value.
FAULTS = {
    "i0": ("torch.i0(torch.tensor([90.0]))", 5.139e37),
    "fmod": ("torch.fmod(torch.full((32,), 2.0**127), 0.375)", 0.125),
    "histc": ("torch.histc(torch.ones(9000).half(), 1, 0, 2)", 9000),
    "cosine_similarity": (
        "F.cosine_similarity(torch.full((1, 4096), 2e3).half(), torch.ones(1, 4096).half())",
        1,
    ),
    "_adaptive_avg_pool3d": (
        "F.adaptive_avg_pool3d(torch.ones(1, 1, 16, 16, 16).bfloat16(), 2)",
        1,
    ),
}
# A release may fix a fault, so the program says whether it is still there.
IF_WRONG = """
if not abs({}.flatten()[0].item() / {} - 1) < 0.01:
    torch.ones(3, 3, dtype=torch.int8).trace()
"""

POOLING = """
for dtype in (torch.float32, torch.bfloat16):
    for layout in (torch.contiguous_format, torch.channels_last):
        x = torch.randn(2, 9, 11, 10).relu().to(dtype, memory_format=layout).requires_grad_()
        for y in (
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.max_pool2d(x, 2, 1, 1, dilation=2),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
            F.avg_pool2d(x, (2, 3), divisor_override=5),
            F.adaptive_avg_pool2d(x, (4, 7)),
            F.adaptive_max_pool3d(x, 4),
            F.avg_pool3d(x.float(), 3, 2, 1, ceil_mode=True),
            F.max_pool1d(x[0], 3),
        ):
            y.backward(torch.randn_like(y))
F.max_pool1d(torch.randn(3, 20), 3, 2, 1)
"""


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    faults = {name: IF_WRONG.format(*fault) for name, fault in FAULTS.items()}
    snippets = LEGAL | faults | {"pooling": POOLING}
    return audited_calls(run_samebits, tmp_path_factory.mktemp("estimates"), snippets)


@pytest.mark.parametrize("name", LEGAL)
def test_a_legal_result_is_estimated_and_clean(calls, name):
    assert any(call["basis"] == "estimate" for call in calls[name])
    assert findings(calls[name]) == []


@pytest.mark.parametrize("name", FAULTS)
def test_a_real_fault_is_found_where_it_is_present(calls, name):
    present = any(call["operation"] == "aten::trace" for call in calls[name])
    assert (f"aten::{name}" in {call["operation"] for call in findings(calls[name])}) == present


def test_sound_pooling_is_under_a_rule_and_clean(calls):
    pools = [call for call in calls["pooling"] if "pool" in call["operation"]]
    assert {call["basis"] for call in pools} == {"rule"}
    assert {call["verdict"] for call in pools} <= {"exact", "rounding"}
