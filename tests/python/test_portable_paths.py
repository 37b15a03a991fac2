"""Wherever PyTorch has a choice, or draws a number, the bits depend on neither path nor layout."""

import pytest
from audit_support import needs_torch
from portable_support import PYTHONS, seen_by

pytestmark = needs_torch

PROGRAM = """
import io, threading
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

def seeded(work, seed=5):
    torch.manual_seed(seed)
    return work()

def stepped(name, options, path):
    weights = [nn.Parameter(torch.randn(size)) for size in ((37, 19), (3,))]
    optimizer = getattr(torch.optim, name)(weights, lr=0.01, **options, **path)
    for _ in range(4):
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        nn.utils.clip_grad_norm_(weights, 2.0, foreach=path.get("foreach"))
        optimizer.step()
    return bits(*weights)

def with_gradients(function, *shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    out = function(*inputs)
    return bits(out, *torch.autograd.grad(out, inputs, torch.randn(out.shape)))

def attention(backend, **options):
    with sdpa_kernel(backend):
        attend = lambda *qkv: F.scaled_dot_product_attention(*qkv, **options)
        return with_gradients(attend, *[(2, 3, 17, 8)] * 3)

def layouts():
    shape = 2, 3, 5, 7
    yield torch.ones(shape)
    yield torch.ones(shape).contiguous(memory_format=torch.channels_last)
    yield torch.ones(shape[::-1]).permute(3, 2, 1, 0)
    yield torch.ones(*shape, 2)[..., 1]

def encoded(grad):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    with torch.set_grad_enabled(grad):
        return bits(layer(torch.randn(2, 5, 16)))

def convolved(layout):
    net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.MaxPool2d(3, 2), nn.AvgPool2d(2))
    net = net.to(memory_format=layout)
    ends = with_gradients(lambda x: net(x.contiguous(memory_format=layout)), (4, 3, 12, 12))
    net(torch.randn(4, 3, 12, 12).contiguous(memory_format=layout)).square().sum().backward()
    return ends + bits(*(p.grad for p in net.parameters()))

def resumed(how):
    torch.randn(1000)
    if how == "state":
        file = io.BytesIO()
        torch.save(torch.get_rng_state(), file)
        torch.manual_seed(99), torch.randn(5), file.seek(0)
        torch.set_rng_state(torch.load(file))
    if how == "fork":
        with torch.random.fork_rng():
            torch.randn(5)
    if how == "other generator":
        torch.randn(5, generator=torch.Generator())
    return bits(torch.randn(9), F.dropout(torch.ones(99)), torch.randperm(9))

def after(first):
    first()
    return bits(torch.rand(9))

def shuffled(workers):
    loader = DataLoader(range(40), 4, shuffle=True, num_workers=workers,
                        multiprocessing_context="fork" if workers else None)
    return bits(*loader, *loader)

class SaysCuda(torch.Tensor):
    is_cpu, is_cuda = False, True
    __torch_function__ = torch._C._disabled_torch_function_impl

def deterministically(kind):
    def resized(x):
        x = F.interpolate(x.as_subclass(kind), (11, 13), mode="bilinear")
        return F.pad(x.as_subclass(kind), (3, 3, 3, 3), "replicate")

    torch.use_deterministic_algorithms(True)
    assert torch.are_deterministic_algorithms_enabled()
    ends = with_gradients(resized, (2, 3, 5, 7))
    torch.use_deterministic_algorithms(False)
    return ends

def backward_may_move():
    x = torch.ones(1, requires_grad=True)
    x.register_hook(lambda _: seen.update(moves=torch._C._is_multithreading_enabled()))
    x.sum().backward()

groups = {}
with samebits.portable():
    paths = {"foreach": False}, {"foreach": True}, {"fused": True}
    for name, options, count in [
        ("SGD", {}, 3),
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}, 3),
        ("SGD", {"momentum": 0.9, "dampening": 0.3, "maximize": True}, 3),
        ("Adam", {"weight_decay": 0.1}, 3),
        ("AdamW", {"amsgrad": True, "maximize": True}, 3),
        ("Adagrad", {"lr_decay": 0.1}, 3),
        ("RMSprop", {"momentum": 0.5, "centered": True}, 2),
        ("Adamax", {}, 2),
        ("Adadelta", {}, 2),
    ]:
        groups[f"{name} {options}"] = [
            lambda given=(name, options, path): stepped(*given) for path in paths[:count]
        ]
    backends = SDPBackend.MATH, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
    for options in {}, {"is_causal": True}, {"dropout_p": 0.2}:
        groups[f"attention {options}"] = [
            lambda b=b, options=options: attention(b, **options) for b in backends
        ]
    groups["dropout"] = [
        lambda f=f: with_gradients(f, (33, 67))
        for f in (
            lambda x: F.dropout(x, 0.3),
            lambda x: F.dropout(x.clone(), 0.3, inplace=True),
            lambda x: torch.native_dropout(x, 0.3, True)[0],
            lambda x: F.dropout(x.T.contiguous().T, 0.3),
            lambda x: checkpoint(lambda y: F.dropout(y, 0.3), x, use_reentrant=False),
        )
    ]
    groups["linear"] = [
        lambda f=f: with_gradients(f, (3, 11, 300), (7, 300), (7,))
        for f in (F.linear, lambda x, w, b: F.linear(x.flatten(0, 1), w, b).view(3, 11, 7))
    ]
    groups["deterministic"] = [lambda k=k: deterministically(k) for k in (torch.Tensor, SaysCuda)]
    groups["recurrent"] = [
        lambda: with_gradients(lambda x: nn.LSTM(8, 5, 2, dropout=0.3)(x)[0], (6, 3, 8))
    ]
    groups["fast path"] = [lambda g=g: encoded(g) for g in (True, False)]
    groups["channels last"] = [
        lambda f=f: convolved(f) for f in (torch.contiguous_format, torch.channels_last)
    ]
    for name, draw in {
        "uniform": lambda x: x.uniform_(),
        "normal": lambda x: x.normal_(),
        "bernoulli": lambda x: x.bernoulli_(0.3),
        "integers": lambda x: x.random_(1000),
        "like": torch.randn_like,
        "mask": F.dropout,
    }.items():
        groups[f"{name} in any layout"] = [lambda x=x, draw=draw: bits(draw(x)) for x in layouts()]
    groups["truncated"] = [lambda x=x: bits(nn.init.trunc_normal_(x, std=0.02)) for x in layouts()]
    groups["bytes"] = [
        lambda kind=kind: bits((F.interpolate(
            torch.randint(256, (1, 3, 19, 23)).to(kind), (7, 30), mode="bicubic", antialias=True
        ) + 0.5).clamp(0, 255).byte())
        for kind in (torch.uint8, torch.float32)
    ]
    groups["saved generator"] = [
        lambda how=how: resumed(how) for how in ("", "state", "fork", "other generator")
    ]
    groups["the draw's number alone"] = [
        lambda first=first: after(first)
        for first in (lambda: torch.rand(1), lambda: torch.randn(5000), lambda: torch.randperm(7))
    ]
    groups["the index alone"] = [lambda n=n: bits(torch.randn(n)[:5]) for n in (5, 16, 70000)]
    groups["own generator"] = [
        lambda: bits(torch.randn(9)),
        lambda: bits(torch.randn(9, generator=torch.Generator().manual_seed(torch.initial_seed()))),
    ]
    groups["workers"] = [lambda n=n: shuffled(n) for n in (0, 2)]
    seen["groups"] = {name: [seeded(work) for work in works] for name, works in groups.items()}
    seen["other seed"] = {name: seeded(works[0], 6) for name, works in groups.items()}

    thread = threading.Thread(target=backward_may_move)
    thread.start(), thread.join()

    torch.manual_seed(0)
    count = 400_000
    normal, uniform = torch.randn(count).double(), torch.rand(count).double()
    kept = (F.dropout(torch.ones(count), 0.3) != 0).double()
    scores = lambda x, mean, variance: ((x.mean() - mean) / (variance / len(x)) ** 0.5).item()
    seen["scores"] = {
        "normal": scores(normal, 0, 1),
        "squares": scores(normal**2, 1, 2),
        "tails": scores((normal.abs() > 3).double(), 0.0026998, 0.0026925),
        "neighbours": scores(normal[1:] * normal[:-1], 0, 1),
        "next draw": scores(normal * torch.randn(count), 0, 1),
        "uniform": scores(uniform, 0.5, 1 / 12),
        "truncated": scores(nn.init.trunc_normal_(normal.clone(), 1, 2, 1, 99), 2.595769, 1.45352),
        "kept": scores(kept, 0.7, 0.21),
        "integers": scores(torch.randint(10, (count,)).double(), 4.5, 8.25),
        "exponential": scores(torch.empty(count).exponential_(2).double(), 0.5, 0.25),
        "shuffled": scores(torch.randperm(count)[:4000].double() / count, 0.5, 1 / 12),
        "chosen": scores(torch.tensor([1.0, 3]).multinomial(count, True).double(), 0.75, 0.1875),
        "chosen once": scores(
            torch.tensor([1.0, 3]).repeat(9000, 1).multinomial(1).double(), 0.75, 0.1875
        ),
    }
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return [seen_by(PROGRAM, tmp_path_factory.mktemp("paths"), python) for python in PYTHONS]


def test_all_choices_give_the_same_bits(builds):
    for seen in builds:
        assert {name: bits for name, bits in seen["groups"].items() if len(set(bits)) > 1} == {}


def test_another_seed_gives_other_bits(builds):
    seen = builds[0]
    assert [name for name, bits in seen["other seed"].items() if bits in seen["groups"][name]] == []


@pytest.mark.skipif(len(PYTHONS) < 2, reason="SAMEBITS_SECOND_PYTHON names no second build")
def test_two_builds_agree(builds):
    assert builds[0]["groups"] == builds[1]["groups"]


def test_a_backward_pass_stays_on_its_callers_thread(builds):
    assert [seen["moves"] for seen in builds] == [False] * len(builds)


def test_draws_follow_their_laws(builds):
    # Each is a standard normal score, which exceeds 4 once in 16,000 times.
    assert {name: score for name, score in builds[0]["scores"].items() if abs(score) > 4} == {}
