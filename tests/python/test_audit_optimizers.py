import pytest
from audit_support import PRELUDE, audited_calls, findings, needs_torch

pytestmark = needs_torch

HELPERS = """
def train(name, dtype=torch.float32, size=(9, 7), steps=3, **options):
    weights = [torch.nn.Parameter(torch.randn(shape).to(dtype)) for shape in (size, ())]
    optimizer = getattr(torch.optim, name)(weights, **options)
    for _ in range(steps):
        for weight in weights:
            weight.grad = (torch.randn(weight.shape) + 4).to(dtype)
        optimizer.step()
    return weights

def backward_of_ones(*weights):
    for weight in weights:
        weight.grad = torch.ones_like(weight)
"""
PATHS = {"single": "foreach=False", "foreach": "foreach=True", "fused": "fused=True"}
OPTIONS = {
    "SGD": [
        "lr=0.1",
        "lr=0.1, momentum=0.9, dampening=0.3, weight_decay=0.01, maximize=True",
        "lr=torch.tensor(0.1), momentum=0.9, nesterov=True",
    ],
    "Adam": ["lr=0.1", "amsgrad=True, weight_decay=0.1, maximize=True"],
    "AdamW": ["lr=0.1, weight_decay=0.1, amsgrad=True"],
}
# Few elements, since before torch 2.14 fused SGD skips whole vectors of 16-bit parameters.
FORMATS = "(torch.float32, (9, 7)), (torch.bfloat16, (7,)), (torch.float16, (7,))"
STEPS = {
    f"{name} {path}": "".join(
        f"for dtype, size in {FORMATS}:\n    train('{name}', dtype, size, {options}, {choice})\n"
        for options in OPTIONS[name]
    )
    + f"train('{name}', torch.float64, {OPTIONS[name][0]}, {choice})"
    for name in OPTIONS
    for path, choice in PATHS.items()
}
UNDER_RULES = {
    "adagrad": """
        for dtype in torch.float64, torch.float32, torch.bfloat16:
            train("Adagrad", dtype, lr_decay=0.1, weight_decay=0.1, maximize=True, fused=True)
    """,
    "tensor rate": """
        train("AdamW", lr=torch.tensor(0.1))
        train("Adam", lr=torch.tensor(0.1), fused=True)
    """,
    "scaler": """
        for options in {}, {"fused": True}:
            weight = torch.nn.Parameter(torch.randn(37))
            optimizer = torch.optim.Adam([weight], **options)
            scaler = torch.amp.GradScaler("cpu", init_scale=1000.0, growth_interval=2)
            scaler.scale(weight)
            for first in 1.0, float("inf"), 2.0, 3.0:
                weight.grad = torch.tensor([first] + [0.3] * 36)
                scaler.step(optimizer)
                scaler.update()
    """,
    "clipping": """
        weights = train("SGD", steps=1)
        for foreach in False, True:
            torch.nn.utils.clip_grad_norm_(weights, 0.5, foreach=foreach)
            torch.nn.utils.clip_grad_norm_(weights, 0.1, norm_type="inf", foreach=foreach)
            torch.nn.utils.clip_grad_value_(weights, 0.01, foreach=foreach)
    """,
}
LEFT_TO_OPERATORS = {
    "another optimizer": "train('RMSprop')",
    "a coarse rate": "train('Adam', torch.float64, lr=torch.tensor(0.1))",
    "shared memory": """
        memory = torch.randn(8)
        weights = [torch.nn.Parameter(memory[:6]), torch.nn.Parameter(memory[2:])]
        backward_of_ones(*weights)
        torch.optim.SGD(weights, lr=0.1).step()
    """,
    "compiled": """
        weight = torch.nn.Parameter(torch.randn(5))
        backward_of_ones(weight)
        torch.compile(torch.optim.SGD([weight], lr=0.1).step, backend="eager")()
    """,
    "scripted": """
        from torch.optim.sgd import sgd

        def update(p: torch.Tensor):
            buffers: list[torch.Tensor | None] = [None]
            sgd([p], [p + 1], buffers, weight_decay=0.0, momentum=0.0, lr=0.1, dampening=0.0,
                nesterov=False, maximize=False)

        torch.jit.script(update)(torch.randn(5))
    """,
}
OTHERS = {
    "transposed": """
        for name in "SGD", "Adam", "AdamW", "Adagrad":
            weight = torch.nn.Parameter(torch.zeros(4, 6))
            weight.grad = torch.randn(6, 4).t()
            optimizer = getattr(torch.optim, name)([weight], lr=0.1, fused=True)
            optimizer.step()
    """,
    "planted": """
        update = torch.Tensor.addcdiv_
        torch.Tensor.addcdiv_ = lambda p, m, d, value: update(p, m, d, value=value * 1.01)
        train("Adam", lr=0.1, steps=1)
        del torch.Tensor.addcdiv_
    """,
    "closure": """
        import pickle

        class Own(torch.optim.Adam):
            def step(self, closure):
                super().step(closure)
                self.param_groups[0]["params"][0].data.mul_(0.5)

        weight = torch.nn.Parameter(torch.randn(5))
        optimizer = Own([weight])
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
        for _ in range(2):
            optimizer.step(lambda: weight.square().sum().backward())
            schedule.step()
        pickle.loads(pickle.dumps(optimizer))
    """,
    "large": """
        for foreach in False, True:
            weights = [torch.nn.Parameter(torch.zeros(n)) for n in (5, 1 << 22, 6)]
            backward_of_ones(*weights)
            optimizer = torch.optim.SGD(weights, lr=1, momentum=0.5, foreach=foreach)
            optimizer.step()
            optimizer.step()
            assert [weight[0].item() for weight in weights] == [-2.5] * 3
    """,
}


@pytest.fixture(scope="module")
def calls(run_samebits, tmp_path_factory):
    snippets = {"helpers": HELPERS, **STEPS, **UNDER_RULES, **LEFT_TO_OPERATORS, **OTHERS}
    return audited_calls(run_samebits, tmp_path_factory.mktemp("optimizers"), snippets)


def steps_among(calls):
    return [c for c in calls if c["operation"].startswith(("torch.optim.", "aten::_fused_"))]


@pytest.mark.parametrize("case", STEPS)
def test_a_sound_step_is_under_its_rule_and_clean(calls, case):
    name, path = case.split()
    expected = f"aten::_fused_{name.lower()}_" if path == "fused" else f"torch.optim.{name}"
    steps = steps_among(calls[case])
    assert steps
    assert all(step["operation"].startswith(expected) for step in steps)
    assert {step["basis"] for step in steps} == {"rule"}
    assert {step["verdict"] for step in steps} <= {"exact", "rounding"}


def test_the_operators_within_a_step_are_not_judged_again(calls):
    assert not [call for call in calls["Adam single"] if "addcdiv" in call["operation"]]


@pytest.mark.parametrize("case", UNDER_RULES)
def test_all_around_a_step_is_under_rules_and_clean(calls, case):
    assert {call["operation"] for call in calls[case] if call["basis"] != "rule"} == set()
    assert calls[case]
    assert findings(calls[case]) == []


@pytest.mark.parametrize("case", LEFT_TO_OPERATORS)
def test_a_step_outside_the_rules_is_judged_by_its_operators(calls, case):
    assert steps_among(calls[case]) == []
    assert any("add" in call["operation"] for call in calls[case])
    assert findings(calls[case]) == []


def test_a_fused_step_that_ignores_the_gradients_layout_is_a_bug(calls):
    assert [step["verdict"] for step in steps_among(calls["transposed"])] == ["bug"] * 4


def test_an_unfused_step_of_sound_operators_with_a_wrong_rate_is_a_bug(calls):
    assert [step["verdict"] for step in steps_among(calls["planted"])] == ["bug"] * 2


def test_a_subclass_with_a_closure_and_a_schedule_is_followed(calls):
    assert len(steps_among(calls["closure"])) == 2
    assert findings(calls["closure"]) == []


def test_a_large_state_is_judged_in_parts_or_in_turns(calls):
    sizes = [step["tensors"]["param"].split()[1] for step in steps_among(calls["large"])]
    assert sizes == ["5", "4194304", "6"] * 2 + ["5", "6", "4194304"]
    assert findings(calls["large"]) == []


def test_a_step_is_placed_in_the_program_and_not_in_its_wrapper(calls):
    line = (PRELUDE + HELPERS).splitlines().index("        optimizer.step()") + 1
    assert {step["line"] for step in steps_among(calls["SGD single"])} == {line}
