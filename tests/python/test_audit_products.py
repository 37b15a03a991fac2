import pytest
from audit_support import audited_calls, findings, needs_torch

pytestmark = needs_torch

SNIPPETS = {
    "linear": "torch.nn.Linear(33, 7)(torch.randn(5, 33)).sum().backward()",
    "autocast": """
        with torch.autocast("cpu"):
            torch.mm(torch.randn(5, 33), torch.randn(33, 4))
    """,
}


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    return audited_calls(run_samebits, tmp_path_factory.mktemp("products"), SNIPPETS)


@pytest.mark.parametrize("name", SNIPPETS)
def test_a_sound_product_is_under_a_rule_and_clean(calls, name):
    products = [call for call in calls[name] if call["operation"].endswith("mm")]
    assert {call["basis"] for call in products} == {"rule"}
    assert findings(calls[name]) == []
