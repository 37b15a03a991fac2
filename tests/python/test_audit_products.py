"""PyTorch's own products, convolutions and attention, under their rules."""

import pytest
from audit_support import audited_calls, findings, needs_torch

pytestmark = needs_torch

HELPERS = """
    def draw(*shape, dtype=torch.float32):
        return torch.randn(shape).to(dtype).requires_grad_()

    def train(out):
        out.backward(torch.randn(out.shape).to(out.dtype))

    def attend(queries=9, keys=11, heads=2, dtype=torch.float32, **options):
        q = draw(2, queries, 2 * heads, 8, dtype=dtype).transpose(1, 2)
        k, v = (draw(2, 2 * heads, keys, 8, dtype=dtype) for _ in range(2))
        train(F.scaled_dot_product_attention(q, k, v, **options))

    formats = (torch.float64, torch.float32, torch.bfloat16, torch.float16)
    lowest = torch.finfo(torch.float32).min
"""

# Each name starts with the operators that its snippet must reach.
SOUND = {
    "addmm mm: linear": "train(torch.nn.Linear(33, 7)(draw(5, 33)))",
    "mm: autocast": """
        with torch.autocast("cpu"):
            torch.mm(torch.randn(5, 33), torch.randn(33, 4))
    """,
    "mv addmv addr dot vdot: vectors": """
        for dtype in formats:
            a, x, y = (torch.randn(shape).to(dtype) for shape in ((20, 30), (30,), (20,)))
            a @ x, x @ x, torch.vdot(y, y), torch.addmv(y[0], a, x, alpha=0.3, beta=0.7)
            torch.addr(a, y, x, alpha=0.3, beta=0.7)
    """,
    "bmm baddbmm addbmm: batches": """
        a, b, c = torch.randn(3, 4, 5), torch.randn(3, 6, 5).mT, torch.randn(6)
        a @ b, torch.baddbmm(c, a, b, alpha=-2), torch.addbmm(c, a, b, beta=0.3)
    """,
    "addmm_ addmm: in place, out, unread and empty": """
        a, c = torch.randn(4, 4), torch.randn(4, 4)
        c.addmm_(a, a), torch.addmm(a * torch.nan, a, a, beta=0, out=c)
        torch.addmm(c, a[:, :0], a[:0], beta=2), torch.addmm(c[:0], a[:0], a)
    """,
    "convolution convolution_backward: plain": """
        train(F.conv1d(draw(2, 3, 20), draw(4, 3, 5), draw(4), 3, 2))
        train(F.conv2d(draw(2, 4, 9, 10), draw(6, 2, 3, 2), draw(6), (2, 1), (1, 2), (1, 3), 2))
        train(F.conv3d(draw(2, 2, 5, 6, 7), draw(3, 2, 1, 3, 2), None, (1, 2, 3), 1))
    """,
    "convolution convolution_backward: depthwise in channels_last": """
        x = draw(2, 5, 8, 8).contiguous(memory_format=torch.channels_last)
        train(F.conv2d(x, draw(10, 1, 3, 3), draw(10), padding=1, groups=5))
    """,
    "convolution convolution_backward: transposed": """
        train(F.conv_transpose1d(draw(2, 3, 7), draw(3, 2, 4), draw(2), 3, 1, 2))
        train(F.conv_transpose2d(draw(2, 4, 5, 4), draw(4, 3, 3, 2), draw(6), 2, 1, (1, 0), 2, 2))
    """,
    "convolution convolution_backward: in pieces": """
        train(F.conv2d(draw(3, 3, 96, 96), draw(16, 3, 3, 3), draw(16), padding=1))
    """,
    "_slow_conv2d_forward slow_conv_transpose2d: back ends": """
        x, w = torch.randn(2, 3, 6, 6), torch.randn(3, 3, 2, 2)
        torch.ops.aten.thnn_conv2d(x, w, (2, 2)), torch.ops.aten.slow_conv_transpose2d(x, w, (2, 2))
    """,
    "scaled_dot_product_attention: formats": """
        for dtype in formats:
            attend(dtype=dtype, scale=0.9)
    """,
    "scaled_dot_product_attention: causal": "attend(70, 90, 1, is_causal=True)",
    "scaled_dot_product_attention: masks": """
        seen = torch.rand(2, 1, 9, 11) > 0.4
        seen[..., 0] = True
        attend(attn_mask=seen), attend(attn_mask=torch.randn(1, 11))
        attend(attn_mask=torch.where(seen, 0, lowest))
        seen[:, :, 3] = False
        attend(attn_mask=seen)
    """,
    "scaled_dot_product_attention: grouped queries": """
        q, k, v = draw(2, 6, 5, 8), draw(2, 2, 7, 8), draw(2, 2, 7, 8)
        train(F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True))
    """,
    "scaled_dot_product_attention: unfused": """
        train(F.scaled_dot_product_attention(draw(3, 40, 8), draw(1, 7, 8), draw(1, 7, 4)))
    """,
    "scaled_dot_product_attention: padded rows that no gradient reaches": """
        mask = torch.zeros(6, 6).index_fill(0, torch.tensor(0), lowest)
        out = F.scaled_dot_product_attention(*(draw(1, 2, 6, 8) for _ in range(3)), mask)
        train(out[:, :, 1:])
    """,
    "_scaled_dot_product_flash_attention_for_cpu_backward: a part of the keys": """
        flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
        q, k, v, grad = torch.randn(4, 1, 2, 6, 8)
        backward(grad, q, k[:, :, :3], v[:, :, :3], *flash(q, k, v), 0.0, False)
    """,
}

# The saved statistic of a row under such a mask has lost the logarithm of the number of keys.
MASKED_ROW = """
    for fill in (lowest, -1e9):
        attend(attn_mask=torch.zeros(9, 11).index_fill(0, torch.tensor(4), fill))
"""


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    snippets = {"helpers": HELPERS, **SOUND, "masked row": MASKED_ROW}
    snippets["dropout"] = "F.scaled_dot_product_attention(*torch.randn(3, 2, 6, 8), dropout_p=0.5)"
    return audited_calls(run_samebits, tmp_path_factory.mktemp("products"), snippets)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_call_is_proven_under_a_rule(calls, name):
    wanted = {f"aten::{operator}" for operator in name.partition(":")[0].split()}
    own = [c for c in calls[name] if c["operation"] in wanted or "attention" in c["operation"]]
    assert wanted <= {call["operation"] for call in own}
    assert {call["basis"] for call in own} == {"rule"}
    assert [call for call in own if call["verdict"] not in ("exact", "rounding")] == []


def test_a_row_under_a_huge_mask_is_legal_forward_and_wrong_backward(calls):
    found = [(call["operation"], call["verdict"]) for call in findings(calls["masked row"])]
    assert found == [("aten::_scaled_dot_product_flash_attention_for_cpu_backward", "bug")] * 2


def test_attention_with_dropout_counts_only_through_the_calls_inside_it(calls):
    operators = {call["operation"] for call in calls["dropout"]}
    assert "aten::bmm" in operators
    assert "aten::scaled_dot_product_attention" not in operators
