"""Real faults of stock PyTorch are flagged where they are present, and only there.

Each faulty snippet also says in plain Python whether its result was wrong, since that depends on
the release and the processor.
"""

import json

import pytest
from audit_support import PYTHON, audited_calls, findings, needs_torch

pytestmark = needs_torch

# The operator to blame, and a snippet that sets `wrong`.
FAULTS = {
    "a gradient laid out unlike its parameter": (
        "adam",
        """
        p = torch.nn.Parameter(torch.zeros(3, 2))
        p.grad = torch.tensor([[1.0, 2.0, 3.0], [-1.0, -2.0, -3.0]]).t()
        torch.optim.AdamW([p], fused=True).step()
        wrong = any(first > 0 or second < 0 for first, second in p.tolist())
        """,
    ),
    "saved statistics that a mask has absorbed": (
        "attention",
        """
        q, k, v = (torch.randn(2, 2, 5, 16, requires_grad=True) for _ in "qkv")
        mask = torch.tensor([[0.0] * 5] * 4 + [[torch.finfo().min] * 5])
        F.scaled_dot_product_attention(q, k, v, mask).backward(torch.ones(2, 2, 5, 16))
        # Each query's weights add up to one.
        wrong = abs(sum(row[0] for row in v.grad.tolist()[0][0]) - 5) > 0.01
        """,
    ),
    "a stride that is ignored": (
        "attention",
        """
        q = torch.tensor([[[[0.0, 9.0, 0.0, 9.0]] * 2]])[..., ::2]
        k = torch.tensor([[[[0.0, 1.0], [0.0, -1.0]]]])
        out = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(q, k, k)[0]
        wrong = abs(out.tolist()[0][0][0][1]) > 0.01
        """,
    ),
    "a 16-bit running sum": (
        "embedding",
        """
        table = torch.zeros(3, 2, dtype=torch.float16, requires_grad=True)
        F.embedding(torch.ones(3000, dtype=torch.int64), table).backward(torch.ones(3000, 2).half())
        wrong = table.grad.tolist()[1][0] != 3000
        """,
    ),
    "16-bit totals of threads": (
        "sum",
        """
        torch.set_num_threads(2)
        wrong = torch.tensor([8.0] * 30000 + [-8.0] * 30000).half().sum().item() != 0
        """,
    ),
    "a 16-bit sum that overflows in one layout": (
        "batch_norm_backward",
        """
        x = torch.randn(3, 170, 170, 2).half().permute(0, 3, 1, 2).requires_grad_()
        torch.nn.BatchNorm2d(2)(x).backward(torch.ones(3, 2, 170, 170).half())
        wrong = not abs(x.grad[0, 0, 0, 0].item()) < 1
        """,
    ),
    "a variance from the mean of squares": (
        "group_norm",
        """
        x = torch.tensor([3000.25, 3001.5] * 600).view(1, 20, 20, 3).permute(0, 3, 1, 2)
        wrong = not abs(F.group_norm(x, 1)[0, 0, 0, 0].item() + 1) < 0.01
        """,
    ),
    "a long sum that drifts": (
        "norm",
        """
        wrong = abs(torch.full((2048, 2048), 0.7).norm().item() / (2048 * 0.7) - 1) > 2**-12
        """,
    ),
    "an intermediate that overflows": (
        "gelu",
        """
        wrong = F.gelu(torch.tensor([3e38, 1.0, 2.0])).tolist()[0] > 3.1e38
        """,
    ),
    "draws without tails": (
        "randn",
        """
        # About 60 of these should pass 3.8.
        wrong = max(map(abs, torch.randn(400000, dtype=torch.bfloat16).tolist())) < 3.8
        """,
    ),
}

# Results that look wrong, and are floating point.
LEGAL = {
    "a row alone and in a batch": """
        x, w = torch.randn(5, 3000), torch.randn(21, 3000)
        F.linear(x, w), F.linear(x[:1], w)
    """,
    "a sum that cancels, in two orders and on one thread": """
        x = torch.randn(300, 401) * 70
        x -= x.mean()
        x.sum(), x.t().contiguous().sum()
        torch.set_num_threads(1)
        x.sum()
        torch.set_num_threads(2)
    """,
    "a weight gradient that should be zero": """
        for layout in (torch.contiguous_format, torch.channels_last):
            x = (torch.rand(3, 4, 40, 40) * 5).contiguous(memory_format=layout)
            torch.nn.BatchNorm2d(4)(x).sum().backward()
    """,
    "a convolution as a long sum": """
        F.conv2d(torch.full((2, 1, 45, 45), 0.07), torch.ones(1, 1, 45, 45))
    """,
    "large 16-bit outputs": "(torch.rand(3000) + 0.25).half().cumsum(0)",
    "padding before a softmax": "F.pad(torch.randn(7, 11), (21, 0), value=-torch.inf).softmax(1)",
    "each path of Adam": """
        for path in ({"foreach": False}, {"foreach": True}, {"fused": True}):
            p = torch.nn.Parameter(torch.randn(45))
            optimizer = torch.optim.Adam([p], lr=0.02, **path)
            for _ in range(6):
                p.grad = torch.randn(45)
                optimizer.step()
    """,
}


@pytest.fixture(scope="module")
def audit(run_samebits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    snippets = {"start": "import json\nseen = {}", **LEGAL}
    for name, (_, text) in FAULTS.items():
        snippets[name] = f"{text}seen[{name!r}] = wrong"
    snippets["end"] = "with open('wrong.json', 'w') as file: json.dump(seen, file)"
    calls = audited_calls(run_samebits, folder, snippets, PYTHON)
    return calls, json.loads((folder / "wrong.json").read_text())


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_flagged_if_and_only_if_it_is_present(audit, name):
    calls, wrong = audit
    blamed = {call["operation"].lower() for call in findings(calls[name])}
    assert bool(blamed) == wrong[name], findings(calls[name])
    assert all(FAULTS[name][0] in operation for operation in blamed)


@pytest.mark.parametrize("name", LEGAL)
def test_floating_point_is_not_flagged(audit, name):
    calls = audit[0][name]
    assert "rounding" in {call["verdict"] for call in calls}
    assert findings(calls) == []
