import pytest
from audit_support import audited_calls, findings, needs_torch

pytestmark = needs_torch

HELPERS = """
    FORMATS = torch.float32, torch.float64, torch.bfloat16, torch.float16
    SPECIAL = torch.tensor([0.0, -0.0, 1, -1, 3, -3, 0.1, 20, torch.inf, -torch.inf, torch.nan])

    def draw(dtype, *shape):
        return (torch.randn(shape) * 2 ** (torch.rand(shape) * 8 - 5)).to(dtype)

    def both_ways(function, x):
        x = x.detach().requires_grad_()
        y = function(x)
        torch.autograd.grad(y, x, draw(y.dtype, *y.shape))
"""

# Each has the operators that it must show under a rule.
SOUND = {
    "arithmetic": (
        "add sub rsub mul div neg abs reciprocal addcmul addcdiv lerp pow sign",
        """
        for dtype in FORMATS:
            x, y, z = draw(dtype, 5, 37), draw(dtype, 37), draw(dtype, 37, 5).t().abs() + 0.5
            x + y, x + 0.1, torch.sub(x, y, alpha=0.3), torch.rsub(x, 1.7), x * y, x * 0.37
            x / z, x / 0.7, -x, x.abs(), z.reciprocal(), x.sign(), x[0, 0] * 0.3
            x.addcmul(y, z, value=0.01), x.addcdiv(y, z, value=-0.003)
            x.lerp(z, 0.1), x.lerp(z, 0.9), x.lerp(z, y), 1.3**x, z**y, x[:0] + y
            for exponent in 2, 3, 0.5, -0.5, -1, -2, 0.3, 0:
                z**exponent
            a, b = SPECIAL.to(dtype)[:, None], SPECIAL.to(dtype)
            a + b, a * b, a / b, a**b, a**0.5, a**-0.5, a.lerp(b, 0.3), a.lerp(b, 0.7), b.sign()
        """,
    ),
    "promotion": (
        "add add_ mul div sqrt",
        """
        half, single = draw(torch.half, 40), draw(torch.float, 40)
        whole = torch.arange(40) * 1234567
        half + single, half * torch.tensor(0.1), half.clone().add_(single, alpha=0.3)
        whole * single, whole / 7, whole.sqrt(), (whole > 5) * half, single + single.double()
        torch.add(half, half.flip(0), out=torch.empty(40))
        """,
    ),
    "bounds": (
        "clamp clamp_min maximum minimum hardtanh gt eq where masked_fill",
        """
        for dtype in FORMATS:
            x = torch.cat([draw(dtype, 40), SPECIAL.to(dtype)])
            x.clamp(-0.1, 0.3), x.clamp(max=0.1), x.clamp_min(1e-3), x.clamp(x[:, None], x.flip(0))
            x.maximum(x[:, None]), x.minimum(x[:, None]), F.hardtanh(x), x == 0.1, x > x[:, None]
            torch.where(x > 0.1, x, 0.1), x.masked_fill(x > 0, -torch.inf)
        """,
    ),
    "functions": (
        "exp expm1 log log1p erf sin cos rsqrt",
        """
        for dtype in FORMATS:
            x = torch.cat([draw(dtype, 100), SPECIAL.to(dtype)])
            x.exp(), x.expm1(), x.log(), x.log1p(), x.erf(), x.sin(), x.cos(), x.rsqrt()
        """,
    ),
    "activations": (
        "relu threshold threshold_backward gelu gelu_backward silu_backward tanh_backward "
        "sigmoid_backward leaky_relu_backward elu elu_backward softplus softplus_backward mish "
        "mish_backward hardswish hardswish_backward hardtanh_backward log_sigmoid_forward "
        "log_sigmoid_backward native_dropout_backward",
        """
        for dtype in FORMATS:
            x = torch.cat([draw(dtype, 200), SPECIAL.to(dtype)])
            for function in (
                F.relu, F.leaky_relu, F.silu, F.sigmoid, F.tanh, F.elu, F.selu, F.softplus, F.mish,
                F.relu6, F.hardswish, F.logsigmoid,
                lambda x: F.threshold(x, 0.1, 0.7),
                lambda x: F.celu(x, 0.3),
                lambda x: F.elu(x.clone(), 0.3, inplace=True),
                lambda x: F.softplus(x, 0.3, 2),
                lambda x: F.gelu(x, approximate="tanh"),
            ):
                both_ways(function, x)
            both_ways(F.gelu, x[:200].detach())
            torch.ops.aten.native_dropout_backward(x, x > 0, 1 / 0.7)
        both_ways(F.hardsigmoid, draw(torch.float32, 200))
        """,
    ),
    "foreach": (
        "_foreach_add_ _foreach_mul _foreach_div_ _foreach_addcdiv_ _foreach_lerp_ _foreach_sqrt "
        "_foreach_pow _foreach_maximum_ _foreach_copy_ _foreach_zero_",
        """
        a, b = ([torch.rand(n) + 1 for n in (3, 40, ())] for _ in range(2))
        torch._foreach_add_(a, b, alpha=0.1), torch._foreach_mul(a, torch.tensor(0.3))
        torch._foreach_div_(a, [0.1, 0.2, 0.3]), torch._foreach_lerp_(a, b, 0.1)
        torch._foreach_addcdiv_(a, b, b, torch.tensor([0.1, 0.2, 0.3])), torch._foreach_sqrt(a)
        torch._foreach_pow(0.9, b), torch._foreach_maximum_(a, b), torch._foreach_copy_(a, b)
        torch._foreach_zero_(a), torch._foreach_add_([torch.tensor(3)], 1)
        """,
    ),
    "integers": (
        "add_ mul sub clamp ne bitwise_and logical_not arange",
        """
        n = torch.arange(-20, 40, 3) * (2**53 + 1)
        n.add_(1), n - n[:, None], n.clamp(0, 2**60), n != n + 1, n & 12, n.logical_not()
        n.to(torch.int8) * 100, (n > 0) + (n < 5), ~(n > 0)
        """,
    ),
    "copies": (
        "_to_copy copy_ clone fill_ zeros ones_like full cat stack constant_pad_nd tril triu flip "
        "slice_backward select_backward",
        """
        x = torch.cat([draw(torch.float64, 109), SPECIAL.double()]).view(2, 3, 4, 5)
        formats = (*FORMATS, torch.int64, torch.uint8, torch.bool, torch.float8_e4m3fn)
        for source in formats:
            for target in formats:
                x.to(source).to(target)
        (torch.tensor([1 + 2**-11 + 2**-40], dtype=torch.float64)).half()
        torch.tensor([2**60 + 2**36 + 1]).float(), (x * 1000).to(torch.float8_e4m3fn)
        x.clone(memory_format=torch.channels_last), torch.zeros(4, 5)[:, ::2].copy_(x[0, 0, 0, :3])
        torch.ones_like(x).fill_(0.1), torch.full((9,), 0.1, dtype=torch.half), x.flip(1, -1)
        torch.cat([x, x.half(), torch.empty(0)], 2), torch.stack([x, x], -1)
        F.pad(x, (2, -1, -2, 1), value=0.5), x.tril(-1), x.mT.triu(1)
        both_ways(lambda x: x[:, -1, 1::2], x)
        """,
    ),
    "indexing": (
        "gather index_select index scatter index_put_ index_fill index_copy embedding",
        """
        x, i = draw(torch.float32, 5, 4, 6).transpose(0, 2), torch.randint(4, (3, 4, 2))
        j, k = torch.tensor([[0], [-1], [3]]), torch.tensor([1, 1, 2])
        x.gather(1, i), x.index_select(2, k), x[j, :, k], x[:, j, k], x[x > 0], x[:, x[0] > 0]
        x.scatter(1, i, x), x.scatter(0, i, 0.1), x.index_fill(1, k, 2), F.embedding(i, x[0])
        x.index_copy(1, k, x[:, :3] + 1)
        x[j, :, k] = torch.randn(3, 3, 4)
        x[x > 0] = 0.3
        """,
    ),
    "scattered sums": (
        "scatter_add scatter_reduce index_add index_put embedding_dense_backward _embedding_bag",
        """
        x, i, k = draw(torch.float32, 6, 4, 5), torch.randint(4, (3, 4, 2)), torch.randint(4, (50,))
        x.scatter_add(1, i, x), x.scatter_reduce(2, i, x, "sum")
        x.index_add(1, k, torch.randn(6, 50, 5), alpha=0.3)
        x.index_put((k - 2,), x[0], True), x.mT.index_put((k, k.flip(0)), x[0, 0, :4], True)
        torch.zeros(100_000).index_add(0, torch.randint(100_000, (500,)), torch.randn(500))
        for rows in 7, 3000:
            table, tokens = torch.randn(rows, 33), torch.randint(7, (4, 9)) * (rows // 7)
            both_ways(lambda w: F.embedding(tokens, w, 0, scale_grad_by_freq=True), table)
            F.embedding_bag(tokens, table.requires_grad_(), padding_idx=0)
            F.embedding_bag(tokens, table, mode="sum", per_sample_weights=torch.rand(4, 9))
        """,
    ),
    "gated units": (
        "glu glu_backward",
        """
        for dtype in FORMATS:
            for dim in 0, -1:
                both_ways(lambda x: F.glu(x, dim), (torch.randn(6, 80) * 6).to(dtype))
        """,
    ),
}

CHAINED = """
    x, y = torch.randn(2, 9)
    torch._foreach_add_([x, y], [y, x])
"""

# Faults of every PyTorch that is tested: the operator, its cause, and the code.
FAULTY = {
    "a frequent token": (
        "embedding_dense_backward",
        "narrow-accumulator",
        """
        table = torch.zeros(3000, 32, dtype=torch.bfloat16, requires_grad=True)
        F.embedding(torch.full((700,), 1234), table).sum().backward()
        """,
    ),
    "a wide gap": (
        "lerp",
        "early-overflow",
        "torch.lerp(torch.tensor([-3e38]), torch.tensor([3e38]), 0.25)",
    ),
    "a huge mean in float64": (
        "mean",
        "early-overflow",
        "torch.full((8,), 9e307, dtype=torch.float64).mean()",
    ),
    "16-bit sums for float32 parameters": (
        "native_layer_norm_backward",
        "narrow-accumulator",
        "torch.nn.LayerNorm(35)(torch.randn(264, 35).half()).backward(torch.randn(264, 35).half())",
    ),
}


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    snippets = {name: entry[-1] for name, entry in (SOUND | FAULTY).items()}
    folder = tmp_path_factory.mktemp("pointwise")
    return audited_calls(run_samebits, folder, {"helpers": HELPERS, "chained": CHAINED} | snippets)


@pytest.mark.parametrize("name", SOUND)
def test_sound_calls_are_under_a_rule_and_clean(calls, name):
    operators = {f"aten::{operator}" for operator in SOUND[name][0].split()}
    named = [call for call in calls[name] if call["operation"] in operators]
    assert findings(calls[name]) == []
    assert {call["operation"] for call in named} == operators
    assert [c for c in named if c["basis"] != "rule" or c["verdict"] == "unproven"] == []


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_found_with_its_cause(calls, name):
    operator, cause, _ = FAULTY[name]
    found = {(call["operation"], call["cause"]) for call in findings(calls[name])}
    assert found == {(f"aten::{operator}", cause)}


def test_items_that_read_each_other_are_unproven(calls):
    verdicts = [c["verdict"] for c in calls["chained"] if c["operation"] == "aten::_foreach_add_"]
    assert verdicts == ["unproven"]
