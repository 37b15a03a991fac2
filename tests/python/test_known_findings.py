"""Confirms each known finding with PyTorch and exact arithmetic alone, without samebits.

Each function returns whether the fault is present. The list must name exactly the versions in which
it is, up to the newest on which every entry was tried.
"""

import json
import math
from fractions import Fraction
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

KNOWN = json.loads((Path(__file__).parents[2] / "reports/known_findings.json").read_text())
TRIED_THROUGHOUT = (2, 14)
HALVES = (torch.bfloat16, torch.float16)


def fused_step_follows_memory(optimizer):
    # A first step moves each weight against the sign of its gradient.
    transposed = torch.nn.Parameter(torch.zeros(2, 2))
    transposed.grad = torch.tensor([[1.0, -1.0], [1.0, 1.0]]).t()
    sliced = torch.nn.Parameter(torch.zeros(8)[::2])
    sliced.grad = torch.ones(8)[::2]
    optimizer([transposed, sliced], fused=True).step()
    return all(not torch.equal(w.sign(), -w.grad.sign()) for w in (transposed, sliced))


def fused_step_writes_into_gaps(optimizer):
    memory = torch.zeros(8)
    sliced = torch.nn.Parameter(memory[::2])
    sliced.grad = torch.ones(8)[::2]
    optimizer([sliced], fused=True).step()
    return bool(memory[1::2].any())


def sum_on(threads, x):
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        return x.sum().item()
    finally:
        torch.set_num_threads(before)


def two_threads_spoil_the_sum(dtype, height):
    x = torch.tensor([height] * 20001 + [-height] * 20000, dtype=dtype)
    return sum_on(1, x) == height and sum_on(2, x) != height


def dot_rounds_products(dtype):
    step = torch.finfo(dtype).eps
    a, b = torch.tensor([[1 + step, 1], [1 + step, -1 - 2 * step]], dtype=dtype)
    return a.dot(b).item() != step**2


def drifts(got, truth):
    return abs(Fraction(got.item()) - truth) > truth / 2**12


def norm_drifts():
    x = torch.full((4**10,), 0.3)
    return drifts(torch.linalg.vector_norm(x), Fraction(x[0].item()) * 2**10)


def dot_drifts():
    x = torch.full((2**24,), 0.3)
    return drifts(x.dot(x), Fraction(x[0].item()) ** 2 * 2**24)


def normal_lacks_tails(dtype):
    # 66 of these draws should pass 4; none doing so has a chance of e^-66.
    torch.manual_seed(0)
    return torch.randn(2**20, dtype=dtype).abs().max().item() < 4


def layer_norm_loses_small_gradients(dtype):
    # Whichever thread has the large rows loses the ones between them; float32 would lose nothing.
    column = [4096.0, 1.0, -4096.0, 0.0] * 16
    weight, bias = (torch.ones(2, dtype=dtype, requires_grad=True) for _ in range(2))
    x = torch.tensor([[0.0, 1.0]] * len(column), dtype=dtype)
    F.layer_norm(x, (2,), weight, bias).backward(torch.tensor([column] * 2, dtype=dtype).t())
    return bias.grad[0].item() != sum(column)


def nll_loss_loses_small_terms(dtype):
    # The first row is added apart from the next fifteen.
    losses = [0.0, 4096.0] + [1.0] * 8 + [-4096.0]
    x = -torch.tensor(losses, dtype=dtype)[:, None]
    labels = torch.zeros(len(losses), dtype=torch.int64)
    return F.nll_loss(x, labels, reduction="sum").item() != sum(losses)


def attention_backward_loses_masked_rows():
    # Each row's probabilities sum to one, and so must the gradient of the values.
    q, k, v = (torch.zeros(1, 1, 2, 8, requires_grad=True) for _ in range(3))
    mask = torch.tensor([[0.0, 0.0], [-1e30, -1e30]])
    F.scaled_dot_product_attention(q, k, v, attn_mask=mask).sum().backward()
    return v.grad[..., 0].sum().item() > 2.5


def flash_attention_ignores_last_stride():
    # Zero queries average the values. The gaps between them would prefer the first.
    memory = torch.tensor([0.0, 50.0] * 8).reshape(1, 1, 1, 16)
    first = torch.tensor([[1.0] * 8, [0.0] * 8]).reshape(1, 1, 2, 8)
    out = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(memory[..., ::2], first, first)
    return out[0].max().item() > 0.75


def embedding_gradient_stalls(dtype):
    table = torch.zeros(1, 1, dtype=dtype, requires_grad=True)
    F.embedding(torch.zeros(4096, dtype=torch.int64), table).sum().backward()
    return table.grad.item() != 4096


def channels_last_group_norm_cancels():
    x = 5001 + torch.tensor([1.0, -1.0]).repeat(256).reshape(1, 2, 16, 16)
    out = F.group_norm(x.contiguous(memory_format=torch.channels_last), 1)
    return not (out.abs() - 1).abs().max().item() < 0.01


def batch_norm_backward_overflows():
    # The gradient of a constant is zero.
    x = torch.tensor([1.0, -1.0]).repeat(64).reshape(1, 2, 8, 8).half()
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()
    torch.nn.BatchNorm2d(2)(x).backward(torch.full(x.shape, 2048.0, dtype=x.dtype))
    return not x.grad.isfinite().all()


def fused_sgd_keeps_unset_momentum():
    # A skipped step should leave no buffer, since the next one would take it for a momentum.
    w = torch.nn.Parameter(torch.zeros(4))
    w.grad = torch.ones(4)
    optimizer = torch.optim.SGD([w], momentum=0.9, fused=True)
    optimizer.grad_scale, optimizer.found_inf = torch.ones(()), torch.ones(())
    optimizer.step()
    return optimizer.state[w].get("momentum_buffer") is not None


def fused_sgd_skips_elements(dtype):
    w = torch.nn.Parameter(torch.zeros(64, dtype=dtype))
    w.grad = torch.ones_like(w)
    torch.optim.SGD([w], lr=1, fused=True).step()
    return bool((w != -1).any())


def integer_draws_lean_low(end):
    # The mean's deviation is 0.001.
    torch.manual_seed(0)
    return torch.randint(end, (100_000,)).double().mean().item() / end < 0.48


IS_PRESENT = {
    "fused-adam-ignores-strides": lambda: fused_step_follows_memory(torch.optim.Adam),
    "fused-adamw-ignores-strides": lambda: fused_step_follows_memory(torch.optim.AdamW),
    "fused-adam-writes-into-gaps": lambda: fused_step_writes_into_gaps(torch.optim.Adam),
    "fused-adamw-writes-into-gaps": lambda: fused_step_writes_into_gaps(torch.optim.AdamW),
    "16-bit-sum-rounds-thread-totals": lambda: all(two_threads_spoil_the_sum(d, 1) for d in HALVES),
    "float16-sum-overflows-thread-totals": lambda: two_threads_spoil_the_sum(torch.float16, 4),
    "16-bit-dot-rounds-products": lambda: all(map(dot_rounds_products, HALVES)),
    "long-norm-drifts": norm_drifts,
    "long-dot-drifts": dot_drifts,
    "float16-logsumexp-overflows": lambda: math.isinf(torch.zeros(2**16).half().logsumexp(0)),
    "16-bit-normal-lacks-tails": lambda: all(map(normal_lacks_tails, HALVES)),
    "16-bit-layer-norm-gradient-sums": lambda: all(map(layer_norm_loses_small_gradients, HALVES)),
    "16-bit-nll-loss-sums": lambda: all(map(nll_loss_loses_small_terms, HALVES)),
    "attention-backward-loses-masked-rows": attention_backward_loses_masked_rows,
    "flash-attention-ignores-last-stride": flash_attention_ignores_last_stride,
    "16-bit-embedding-gradient-sums": lambda: all(map(embedding_gradient_stalls, HALVES)),
    "channels-last-group-norm-variance": channels_last_group_norm_cancels,
    "gelu-overflows": lambda: F.gelu(torch.full((16,), 3e38)).isinf().any().item(),
    "float16-batch-norm-backward-overflows": batch_norm_backward_overflows,
    "fused-sgd-keeps-unset-momentum": fused_sgd_keeps_unset_momentum,
    "fused-sgd-and-adagrad-ignore-strides": lambda: all(
        map(fused_step_follows_memory, (torch.optim.SGD, torch.optim.Adagrad))
    ),
    "16-bit-fused-sgd-skips-elements": lambda: all(map(fused_sgd_skips_elements, HALVES)),
    "64-bit-integer-draws-lean-low": lambda: integer_draws_lean_low(3 << 61),
    "32-bit-integer-draws-lean-low": lambda: integer_draws_lean_low(3 << 30),
}


def major_minor(version):
    return tuple(int(part) for part in version.split(".")[:2])


@pytest.mark.parametrize("entry", KNOWN, ids=lambda entry: entry["name"])
def test_the_fault_is_present_in_the_listed_versions(entry):
    version = major_minor(torch.__version__)
    if version > major_minor(entry["torch"]["to"]) >= TRIED_THROUGHOUT:
        pytest.skip("this PyTorch is newer than the entry")
    listed = major_minor(entry["torch"]["from"]) <= version <= major_minor(entry["torch"]["to"])
    assert IS_PRESENT[entry["name"]]() == listed
