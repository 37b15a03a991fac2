"""Each portable operator computes what PyTorch's does, forward and backward.

The verdicts judge the rounding. This holds the meaning of every option against PyTorch in float64,
also where there is no rule.
"""

import pytest
from audit_support import needs_torch
from portable_support import PYTHONS, instruction_sets, seen_by

pytestmark = needs_torch

# x and y are 4 x 6 x 7 x 8, and p is in (0, 1). i holds indices below 4, and w(...) makes a weight.
EXPRESSIONS = """
x + y; x.sub(y, alpha=0.3); 2 - x; x * y[0]; x / p; p.reciprocal(); x.addcmul(y, p, value=0.3)
x.addcdiv(y, p, value=2); x.lerp(y, p); x.maximum(y); x.minimum(y); x.clamp(-0.5, 1); x.abs()
x % 0.75; x.fmod(0.75); x.div(0.75, rounding_mode="floor") * x; x.clone().mul_(y).add_(1); x**2
x**3; p**-0.5; p**1.7; p**y; 2**x; p.sqrt(); p.rsqrt(); x.exp(); x.exp2(); x.expm1(); p.log()
p.log2(); p.log10(); p.log1p(); x.sin(); x.cos(); p.tan(); p.asin(); p.acos(); x.atan(); x.atan2(p)
x.sinh(); x.cosh(); x.tanh(); x.erf(); x.erfc(); p.erfinv(); p.logit(); p.logit(0.3); x.asinh()
(p + 1).acosh(); p.atanh(); x.hypot(p); x.round(decimals=1) * y; (x * 64).round(decimals=-1)
x.detach().histc(5, -1, 1.5) * w(5); x.detach().histc(4) * w(4); x.round(decimals=0) * y
F.interpolate(x, (3, 5), mode="bilinear", antialias=True)
F.interpolate(x, (4, 13), mode="bicubic", antialias=True)
F.interpolate(x, (3, 11), mode="bilinear", antialias=True, align_corners=True)
F.interpolate(x, scale_factor=0.6, mode="bicubic", antialias=True); x.logaddexp(y); x.xlogy(p)
x.sigmoid(); F.relu(x); F.relu6(x * 4); F.leaky_relu(x, 0.2); F.silu(x); F.prelu(x, w(6)); F.gelu(x)
F.gelu(x, approximate="tanh"); F.elu(x); F.selu(x); F.celu(x, 0.5); F.elu(x * 1, inplace=True)
F.softplus(x, 2, 3); F.logsigmoid(x); F.mish(x); F.hardswish(x * 2); F.hardsigmoid(x * 2)
F.glu(x, 1); F.softshrink(x); F.hardshrink(x); F.threshold(x, 0.1, 3); x.sum()
x.sum((0, 2), keepdim=True); x.mT.mean(-1); x.nansum(1); x.var((1, 3)); x.std(0, False); x.norm()
x.norm(1, 2); x.norm(3, -1); x.norm(float("inf"), 1); x.amax((0, 1)); x.amin(2); x.max()
x.max(1)[0]; x.logsumexp(2); x.cumsum(1); (p + 0.5).cumprod(2); (p + 0.5).prod(0); x[0, 0].trace()
x.softmax(1); x.log_softmax(-1); F.normalize(x); F.cosine_similarity(x, y); x.topk(3, 2)[0]
x.sort(1)[0]; x @ y.mT; x[0, 0] @ w(8); x.flatten() @ y.flatten() / 30; F.linear(x, w(5, 8), w(5))
torch.baddbmm(w(7), x[0], y[0].mT, beta=0.5, alpha=2); torch.addbmm(w(7), x[0], y[0].mT)
torch.addr(w(3), w(4), w(3)); torch.addmv(w(7), x[0, 0], w(8), beta=0); w(5).outer(w(3))
torch.einsum("abcd,abed->ace", x, y); F.bilinear(x[0, 0], y[0, 0], w(3, 8, 8))
F.conv1d(x[0], w(5, 7, 3), w(5), 2, 1); F.conv2d(x, w(4, 6, 3, 2), w(4), (2, 1), (1, 2), (1, 2))
F.conv2d(x, w(6, 1, 3, 3), None, 2, 1, groups=6); F.conv2d(x, w(2, 6, 3, 3), padding="same")
F.conv3d(x[:, None], w(3, 1, 2, 3, 2), w(3), 2); F.conv_transpose1d(x[0], w(7, 2, 3), None, 3)
F.conv_transpose2d(x, w(6, 2, 3, 4), w(4), 2, 1, 1, 2, 2); F.max_pool2d(x, 3, 2, 1, ceil_mode=True)
F.max_pool1d(x[0], 2); F.max_pool3d(x[:, None], 2, 1); F.adaptive_max_pool2d(x, 3)
F.avg_pool2d(x, 3, 2, 1, True, False); F.avg_pool3d(x[:, None], 2, divisor_override=3)
F.avg_pool1d(x[0], 3, 1, 1); F.adaptive_avg_pool2d(x, (3, 5)); F.adaptive_avg_pool2d(x, 1)
F.adaptive_avg_pool3d(x[:, None], 4); F.layer_norm(x, (7, 8), w(7, 8), w(7, 8)); F.rms_norm(x, [8])
F.group_norm(x, 3, w(6), w(6)); F.instance_norm(x); F.batch_norm(x, None, None, w(6), w(6), True)
F.batch_norm(x, w(6).detach(), w(6).detach().abs() + 1, w(6)); F.local_response_norm(x, 3)
F.scaled_dot_product_attention(x, y, p); F.scaled_dot_product_attention(x, y, p, is_causal=True)
F.scaled_dot_product_attention(x, y, p, p[..., :7] > 0.2, scale=0.2)
F.scaled_dot_product_attention(x, y[:, :2], p[:, :2], enable_gqa=True)
F.cross_entropy(x, i[:, 0], w(6).detach().abs(), ignore_index=2, label_smoothing=0.1)
F.cross_entropy(x, p.softmax(1)); F.nll_loss(x[0, 0], i[0, 0, :, 0], reduction="none")
F.mse_loss(x, y); F.l1_loss(x, y); F.huber_loss(x, y, delta=0.5); F.smooth_l1_loss(x, y, beta=2)
F.binary_cross_entropy(p, p.detach().flip(0)); F.kl_div(x, p, reduction="batchmean")
F.binary_cross_entropy_with_logits(x, p, pos_weight=p[0].detach(), reduction="none")
F.embedding(i, w(4, 3), 1) / 30; F.embedding(i[0, 0], w(4, 3), scale_grad_by_freq=True)
F.embedding_bag(i[0, 0], w(4, 3)); F.embedding_bag(i[0, 0], w(4, 3), mode="sum", padding_idx=1)
x.gather(1, i); x.scatter_add(2, i, y); x.scatter_reduce(0, i, y, "mean"); x[i[0, 0, 0], :, 2]
x.index_add(3, i[0, 0, 0], y, alpha=2); x.index_select(1, i[0, 0, 0]); x.take(i[0, 0]); x[p > 0.5]
x.index_put((i[0, 0, 0, :4],), y, True); x.masked_fill(p > 0.5, 2); torch.where(p > 0.5, x, y)
x.unfold(3, 3, 2); F.fold(F.unfold(x, 3), (7, 8), 3); F.pad(x, (1, 2, 2, 1), "reflect")
F.pad(x, (1, 2, 2, 1), "replicate"); F.pad(x, (1, 1, 0, 2), "circular"); x.repeat(2, 1, 1, 3)
F.interpolate(x, (9, 5)); F.interpolate(x, scale_factor=2, mode="bilinear"); torch.cat([x, y], 1)
F.interpolate(x, (9, 11), mode="bicubic", align_corners=True); F.interpolate(x[0], 5, mode="linear")
F.interpolate(x[:, None], 5, mode="trilinear"); F.interpolate(x, 5, mode="nearest-exact")
x * torch.linspace(-1, 2, 8); x * torch.arange(0, 2, 0.25); x.double().sum(1).float()
torch.lstm_cell(x[0, 0], (w(7, 2), w(7, 2)), w(8, 8), w(8, 2))[0]
torch.gru_cell(x[0, 0], w(7, 2), w(6, 8), w(6, 2), w(6), w(6))
layers(nn.LSTM(8, 5, 2, bidirectional=True, batch_first=True), x[0]); layers(nn.RNN(8, 3), x[0])
layers(nn.LSTM(8, 5, 2, False, proj_size=3), x[0], [6, 2, 4, 4, 1, 3, 5])
layers(nn.GRU(8, 3), x[0, 0])
layers(nn.GRU(8, 3, 2, bidirectional=True), x[0], [6, 2, 4, 4, 1, 3, 5])
layers(nn.RNN(8, 3, 2, "relu", bidirectional=True), x[0], [3, 3, 3, 2, 2, 1, 1])
"""

PROGRAM = """
def results_of(expression, dtype):
    leaves = []

    # Integers, so that both kinds of kernel see the same values. No two are equal.
    def w(*shape, scale=2.0, shift=0.0):
        count = torch.Size(shape).numel()
        order = (torch.arange(count) * 7919 + 31 * len(leaves)) % 2053
        values = ((order.double() + 0.25 + len(leaves) / 64) / 2048 - 0.5) * scale + shift
        leaves.append(values.to(dtype).view(shape).requires_grad_())
        return leaves[-1]

    def layers(module, x, lengths=None):
        weights = {name: w(*weight.shape, scale=1) for name, weight in module.named_parameters()}
        if lengths:
            x = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        out, state = torch.func.functional_call(module.to(dtype), weights, (x,))
        return torch.cat([part.flatten() for part in (out.data if lengths else out, *state)])

    shape = 4, 6, 7, 8
    names = {"x": w(*shape, scale=4), "y": w(*shape), "p": w(*shape, scale=0.75, shift=0.5)}
    names["i"] = (torch.arange(1344) ** 2 // 7 % 4).view(shape)
    out = eval(expression, {"torch": torch, "nn": nn, "F": F, "w": w, "layers": layers, **names})
    seed = (torch.arange(out.numel()) % 7 - 2).view(out.shape).to(out.dtype) / 4
    gradients = torch.autograd.grad(out, leaves, seed, allow_unused=True)
    return [out.detach(), *(gradient for gradient in gradients if gradient is not None)]

seen["errors"], seen["bits"] = {}, {}
for expression in EXPRESSIONS:
    expected = results_of(expression, torch.float64)
    with samebits.portable():
        got = results_of(expression, torch.float32)
    assert [t.shape for t in got] == [t.shape for t in expected], expression
    seen["errors"][expression] = max(
        ((a - b).abs().max() / b.abs().max().clamp_min(1)).nan_to_num(1).item()
        for a, b in zip(got, expected)
    )
    seen["bits"][expression] = bits(*got)
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    listed = [one.strip() for line in EXPRESSIONS.splitlines() for one in line.split(";") if one]
    program = f"EXPRESSIONS = {listed!r}\n{PROGRAM}"
    other = {"SAMEBITS_ISA": "scalar", "ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": 1}
    settings = (PYTHONS[0], {"SAMEBITS_ISA": instruction_sets()[-1]}), (PYTHONS[-1], other)
    return [seen_by(program, tmp_path_factory.mktemp("operators"), *one) for one in settings]


def test_they_agree_with_pytorch_in_float64(builds):
    # Where the verdicts begin to call an error drift: half of float32's digits.
    for seen in builds:
        assert {name: error for name, error in seen["errors"].items() if error > 2**-12} == {}
        assert len(seen["errors"]) > 150


def test_they_have_the_same_bits_on_another_instruction_set_and_build(builds):
    assert builds[0]["bits"] == builds[1]["bits"]
