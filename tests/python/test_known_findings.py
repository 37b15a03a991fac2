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
SEEN_ONLY_WITH = {
    "gelu-overflows": ["AVX512"],
    "gelu-of-infinity-is-nan": ["AVX512"],
    "bfloat16-attention-hides-infinite-score": ["AVX2", "AVX512"],
}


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


def ones(*shape):
    return torch.ones(shape, dtype=torch.bfloat16)


def stalls(result, truth):
    return result.max().item() < 0.75 * truth


def attention(dtype, change_key=0.0, **options):
    # The keys fill a vector of AVX-512's too.
    q, k, v = (torch.ones(1, 2, 17, 16, dtype=dtype) for _ in range(3))
    k[0, 0, 5, 0] += change_key
    return F.scaled_dot_product_attention(q, k, v, **options)


def attention_backward_loses_small_gradients():
    # With one key, its value's gradient is the sum over the queries.
    v = ones(1, 1, 1, 8).requires_grad_()
    upstream = torch.full((1, 1, 700, 8), 1 / 64, dtype=v.dtype)
    upstream[:, :, 0], upstream[:, :, -1] = 4096, -4096
    F.scaled_dot_product_attention(ones(1, 1, 700, 8), ones(1, 1, 1, 8), v).backward(upstream)
    return stalls(v.grad, 698 / 64)


def convolution_stalls():
    with torch.backends.mkldnn.flags(enabled=False):
        return stalls(F.conv_transpose1d(ones(1, 1, 600), ones(1, 1, 600)), 600)


def gradient_of(function, x):
    function(x.requires_grad_()).sum().backward()
    return x.grad


def distance_to_itself():
    x = 1000 + torch.arange(120.0).reshape(40, 3) / 7
    return torch.cdist(x, x).diagonal().max().item()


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
    "gelu-of-infinity-is-nan": lambda: F.gelu(torch.full((16,), math.inf)).isnan().any(),
    "float16-batch-norm-backward-overflows": batch_norm_backward_overflows,
    "fused-sgd-keeps-unset-momentum": fused_sgd_keeps_unset_momentum,
    "fused-sgd-and-adagrad-ignore-strides": lambda: all(
        map(fused_step_follows_memory, (torch.optim.SGD, torch.optim.Adagrad))
    ),
    "16-bit-fused-sgd-skips-elements": lambda: all(map(fused_sgd_skips_elements, HALVES)),
    "64-bit-integer-draws-lean-low": lambda: integer_draws_lean_low(3 << 61),
    "32-bit-integer-draws-lean-low": lambda: integer_draws_lean_low(3 << 30),
    "causal-attention-with-negative-scale": lambda: (
        attention(torch.float32, scale=-0.5, is_causal=True).isnan().any()
    ),
    "bfloat16-attention-hides-infinite-score": lambda: (
        not attention(torch.bfloat16, math.inf).isnan().any()
    ),
    "bfloat16-attention-backward-sums": attention_backward_loses_small_gradients,
    "16-bit-convolution-sums": convolution_stalls,
    "16-bit-addbmm-sums": lambda: stalls(ones(1, 1).addbmm(ones(600, 1, 1), ones(600, 1, 1)), 601),
    "16-bit-adaptive-pool3d-sums": lambda: stalls(
        F.adaptive_avg_pool3d(ones(1, 1, 16, 16, 16), 2), 1
    ),
    "16-bit-scattered-gradient-sums": lambda: stalls(
        gradient_of(lambda x: F.pad(x, (600, 0), "replicate"), ones(1, 1, 2)), 601
    ),
    "16-bit-scattered-sums": lambda: stalls(
        ones(1).put_(torch.zeros(600, dtype=torch.int64), ones(600), True), 601
    ),
    "16-bit-histc-counts": lambda: stalls(ones(9000).half().histc(2, 0, 1), 9000),
    "16-bit-prod-multiplies-in-16-bits": lambda: stalls(
        (ones(2000) * (1 + 2**-7)).prod(), (1 + 2**-7) ** 2000
    ),
    "float16-cosine-similarity-overflows": lambda: (
        not F.cosine_similarity(*[ones(1, 16).half() * 30000] * 2) > 0.5
    ),
    "float16-moments-overflow": lambda: (ones(100).half() * 1000).nanmean().isinf(),
    "float16-bce-backward-divides-by-zero": lambda: gradient_of(
        lambda x: F.binary_cross_entropy(x, x.detach()), torch.zeros(1).half()
    ).isnan(),
    "float64-hardsigmoid-backward-in-float32": lambda: (
        abs(gradient_of(F.hardsigmoid, torch.zeros(1).double()).item() - 1 / 6) > 1e-12
    ),
    "lerp-overflows": lambda: torch.tensor([-3e38]).lerp(torch.tensor([3e38]), 0.25).isinf(),
    "i0-overflows": lambda: torch.tensor([90.0]).i0().isinf(),
    "cdist-cancels": lambda: distance_to_itself() > 0.01,
}


def major_minor(version):
    return tuple(int(part) for part in version.split(".")[:2])


@pytest.mark.parametrize("entry", KNOWN, ids=lambda entry: entry["name"])
def test_the_fault_is_present_in_the_listed_versions(entry):
    version = major_minor(torch.__version__)
    if version > major_minor(entry["torch"]["to"]) >= TRIED_THROUGHOUT:
        pytest.skip("this PyTorch is newer than the entry")
    capabilities = SEEN_ONLY_WITH.get(entry["name"])
    if capabilities and torch.backends.cpu.get_cpu_capability() not in capabilities:
        pytest.skip(f"it has been seen with {' and '.join(capabilities)} only")
    listed = major_minor(entry["torch"]["from"]) <= version <= major_minor(entry["torch"]["to"])
    assert bool(IS_PRESENT[entry["name"]]()) == listed
