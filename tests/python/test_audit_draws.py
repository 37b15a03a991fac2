import pytest
from audit_support import audited_calls, findings, needs_torch

pytestmark = needs_torch

FLOATS = "torch.float64, torch.float32, torch.bfloat16, torch.float16"
# Each is run in every float format, on a tensor `x` of 20,000 elements.
IN_EVERY_FORMAT = {
    "uniform": """
        torch.rand(200_000, dtype=dtype), torch.rand_like(x)
        for low, high in (-0.0361, 0.0361), (1, 2), (100, 101), (-1e-6, 1e-6), (3, 3):
            x.uniform_(low, high), x.t()[::2].uniform_(low, high)
    """,
    "normal": """
        torch.randn(5, dtype=dtype), torch.randn_like(x), x[:, ::2].normal_()
        for mean, std in (0, 0.02), (1000, 1), (-3, 1e-3), (0, 1e-7), (0, 3e4), (0.1, 0):
            x.normal_(mean, std)
            torch.normal(x.fill_(mean), torch.full_like(x, std))
        torch.normal(x.uniform_(-5, 5), 2.0), torch.normal(1.0, x.uniform_(0, 3))
    """,
    "bernoulli": """
        for p in 0, 1e-4, 0.1, 0.9, 1:
            x.bernoulli_(p), x.t().bernoulli_(torch.tensor(p, dtype=dtype))
        torch.bernoulli(x.uniform_().t()), x.bernoulli_(torch.rand(200))
    """,
    "dropout": """
        for p in 0.0, 0.1, 0.7, 1.0:
            F.dropout(x.uniform_(-3, 3), p)
            out, mask = torch.native_dropout(x, p, True)
            torch.ops.aten.native_dropout_backward(x, mask, 1 / (1 - min(p, 0.9)))
        torch.native_dropout(x, 0.5, False)
    """,
    "integers": """
        x.random_(), x.random_(7), x.random_(-3, 4), x.random_(5, None), x.random_(0, 5000)
    """,
    "others": """
        x.exponential_(), x.exponential_(1e5), x.t().exponential_(1e-4)
        x.log_normal_(), x.log_normal_(-20, 5), x.cauchy_(), x.cauchy_(100, 0.01)
        x.geometric_(0.3), x.geometric_(1e-3), x.geometric_(0.999)
        torch.poisson(x.uniform_(0, 40)), torch.poisson(x.fill_(3000)), torch.poisson(x.fill_(0))
    """,
    "multinomial": """
        weights = x.uniform_() * (torch.rand(100, 200) < 0.5)
        torch.multinomial(weights, 500, True), torch.multinomial(weights, 200)
        torch.multinomial(torch.tensor([0.2, 0.3, 0.5], dtype=dtype).expand(50_000, 3), 1)
    """,
}
SOUND = {
    name: f"for dtype in {FLOATS}:\n        x = torch.empty(100, 200, dtype=dtype){text}"
    for name, text in IN_EVERY_FORMAT.items()
} | {
    "indices": """
        for high in 1, 2, 1000, 200_000_000, 1 << 40, (1 << 63) - 1:
            torch.randint(high, (300_000,))
        for dtype in torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64:
            torch.empty(20_000, dtype=dtype).random_()
        torch.empty(20_000, dtype=torch.int64).random_(-(1 << 63), None)
        torch.randperm(0), torch.randperm(1), torch.randperm(50_001)
    """,
    "shapes": """
        torch.randn(()), torch.rand(0, 3), torch.randn(20_000, dtype=torch.complex64)
        torch.randn(3_000_001), torch.rand(7, 5, out=torch.empty(0))
    """,
}
DRAWING = ("rand", "normal", "uniform", "bernoulli", "dropout", "exponential", "cauchy")
DRAWING += ("geometric", "poisson", "multinomial")
# Older versions of PyTorch get these wrong. Each snippet ends in a call of `neg` if this one does.
BY_VERSION = {
    "tails": "if torch.randn(1 << 18, dtype=torch.bfloat16).abs().max() < 3.5: torch.ones(1).neg()",
    "skew": """
        if torch.randint(3_000_000_000, (100_000,)).median() < 1.4e9: torch.ones(1).neg()
    """,
}


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    return audited_calls(run_samebits, tmp_path_factory.mktemp("draws"), SOUND | BY_VERSION)


def draws_among(calls):
    return [call for call in calls if any(word in call["operation"] for word in DRAWING)]


@pytest.mark.parametrize("name", SOUND)
def test_sound_draws_are_under_a_rule_and_clean(calls, name):
    draws = draws_among(calls[name])
    assert findings(draws) == []
    assert {call["basis"] for call in draws} == {"rule"}
    assert {call["verdict"] for call in draws} <= {"exact", "rounding"}


@pytest.mark.parametrize("name", BY_VERSION)
def test_a_faulty_generator_is_flagged_just_where_it_is_wrong(calls, name):
    wrong = any(call["operation"].startswith("aten::neg") for call in calls[name])
    assert [call["verdict"] for call in draws_among(calls[name])] == [
        "bug" if wrong else "rounding"
    ]
