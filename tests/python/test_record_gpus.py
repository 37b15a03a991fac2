"""Simulated GPUs' dropout, and the code that fingerprints a tensor on its own device."""

import json
import subprocess

import pytest
from record_support import (
    PYTHON,
    answer,
    diff,
    in_folder,
    needs_torch,
    record_example,
    record_script,
    roots,
)

pytestmark = needs_torch

LAYOUT = ("state", "rng-layout")


@pytest.fixture(scope="module")
def example(run_samebits, tmp_path_factory):
    """Records the example once for each GPU and set of arguments, and gives the trace."""
    folder = tmp_path_factory.mktemp("gpus")

    def trace_of(gpu, *arguments):
        trace = folder / "-".join([str(gpu), *arguments])
        if not trace.exists():
            samebits = in_folder(run_samebits, folder)
            flags = ["--simulate", gpu] if gpu else []
            done = record_example(samebits, trace, "dropout_gpus.py", *arguments, flags=flags)
            assert ("masks of a simulated GPU" in done.stderr) == bool(gpu)
            assert "Warning" not in done.stderr
        return trace

    return trace_of


def test_gpus_of_80_and_30_multiprocessors_part_by_layout(samebits, example):
    outcome = diff(samebits, example("80"), example("30"))
    assert roots(outcome) == [LAYOUT]
    root = outcome["differences"][0]
    assert (root["step"], root["operation"]) == (1, "aten::native_dropout")
    assert root["file"].endswith("dropout_gpus.py")
    assert root["figures"]["element"] == "245760"
    assert (outcome["a"]["simulated_gpu"], outcome["b"]["simulated_gpu"]) == ("80", "30")
    text = " ".join(samebits("diff", example("80"), example("30")).stdout.split())
    assert "masks of a simulated GPU with 30 multiprocessors" in text
    assert "hardware, not a mistake" in text


@pytest.mark.parametrize("arguments", [("--masks", "cpu"), ("--width", "3840")])
def test_masks_from_the_cpu_or_of_small_tensors_are_identical(samebits, example, arguments):
    outcome = diff(samebits, example("v100", *arguments), example("30x2048", *arguments))
    assert answer(outcome) == ("identical", None)


def test_the_cpu_against_a_gpu_is_layout_and_the_shifted_shuffle_its_effect(samebits, example):
    assert roots(diff(samebits, example(None), example("80"))) == [LAYOUT]
    assert roots(diff(samebits, example("80"), example(None))) == [LAYOUT]


@pytest.mark.parametrize("gpu", ["", "0", "30x", "30x100", "-3", "1e3", "gtx"])
def test_an_unknown_gpu_is_refused_before_the_command_runs(samebits, tmp_path, gpu):
    done = samebits("record", "-o", "t", f"--simulate={gpu}", "--", "touch", tmp_path / "ran")
    assert done.returncode == 2
    assert not (tmp_path / "ran").exists()


MASKS = """
    import json, sys, torch
    from torch.nn.functional import dropout
    from torch.utils.checkpoint import checkpoint

    def kept(x, **options):
        return dropout(x, 0.5, **options).ne(0).flatten().tolist()

    found = {}
    for name, x, options in [
        ("float32", torch.ones(4096), {}),
        ("bfloat16", torch.ones(4096, dtype=torch.bfloat16), {}),
        ("gaps", torch.ones(8192)[::2], {}),
        ("in place", torch.ones(4096), {"inplace": True}),
    ]:
        torch.manual_seed(3)
        found[name] = kept(x, **options)

    x = torch.ones(4096, requires_grad=True)
    saved = torch.get_rng_state()
    found["later"] = kept(x)
    kept(x)
    torch.set_rng_state(saved)
    out = checkpoint(dropout, x, 0.5, use_reentrant=True)
    out.sum().backward()
    assert out.ne(0).tolist() == x.grad.ne(0).tolist() == found["later"]
    assert dropout(x, 0.5, training=False) is x and not dropout(x, 1.0).any()
    json.dump(found, open(sys.argv[1], "w"))
"""


def test_masks_part_where_the_model_says_and_follow_the_saved_state(samebits, tmp_path):
    def masks(name, *flags):
        record_script(samebits, tmp_path / "t", MASKS, tmp_path / name, flags=flags)
        return json.loads((tmp_path / name).read_text())

    small = masks("small", "--simulate", "1x256", "--judge", "all")
    large = masks("large", "--simulate", "2x256", "--judge", "none")
    for name, width in {"float32": 4, "bfloat16": 8, "gaps": 1, "in place": 1}.items():
        parting = 256 * width
        assert small[name][:parting] == large[name][:parting], name
        assert small[name][parting : parting + 32] != large[name][parting : parting + 32], name
    assert small["later"][:256] != small["float32"][:256]


SUMMARIES = """
    import ctypes, math, sys, torch

    class Summary(ctypes.Structure):
        _fields_ = [("hash", ctypes.c_uint64), ("sketch", ctypes.c_double * 5),
                    ("number", ctypes.c_double)]

    hook = next(m for name, m in sys.modules.items() if name.endswith(".torch_calls")).hook()
    hook.samebits_record_summary.restype = ctypes.c_bool

    def summary(tensor, piece=0):
        found = Summary()
        address = ctypes.c_void_p(tensor._cdata)
        assert hook.samebits_record_summary(address, ctypes.c_int64(piece), ctypes.byref(found))
        return found

    def views(x):
        yield from (x, x[7], x[:0], x[1:4097], x[:1320].view(40, 33).t(), x[:4400].view(2, 2200))
        yield x[:864].view(2, 9, 3, 16).transpose(1, 2)
        yield x[5:425].view(7, 1, 60)[..., ::3]
        yield x[:1030].expand(3, 1030)

    def bases():
        torch.manual_seed(0)
        for name in ("float64 float32 bfloat16 float16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz "
                     "int64 int32 int16 int8 uint8 complex64").split():
            dtype = getattr(torch, name)
            noise = torch.randint(256, (5000 * dtype.itemsize,), dtype=torch.uint8)
            yield noise.view(dtype)
        values = torch.randn(5000, dtype=torch.float64)
        values[[3, 700, 4999]] = torch.tensor([math.inf, -math.nan, 1e300], dtype=torch.float64)
        yield from (values, values.float().requires_grad_(), values > 0)

    # Each side's sum of n terms is within n roundoffs of their magnitudes' sum, which is at most
    # sqrt(n) times the norm.
    def check(got, host, n):
        assert got.hash == host.hash
        assert repr(got.number) == repr(host.number)
        for mine, theirs in zip(got.sketch, host.sketch):
            assert abs(mine - theirs) <= n**1.5 * 2**-52 * host.sketch[0]
"""


def test_the_devices_code_gives_the_hosts_hash_and_sketch(samebits, tmp_path):
    on_the_cpu = """
    for base in bases():
        for view in views(base):
            version, node = view._version, torch.autograd._get_sequence_nr()
            for piece in 700, 1 << 22:
                check(summary(view, piece), summary(view), 2 * view.numel())
            assert (view._version, torch.autograd._get_sequence_nr()) == (version, node)

    x = torch.ones(3000)
    with torch.profiler.profile() as profile, torch.autocast("cpu"):
        check(summary(x, 700), summary(x), 3000)
    assert not [event for event in profile.events() if event.name.startswith("aten::")]
    """
    record_script(samebits, tmp_path / "t", SUMMARIES + on_the_cpu, flags=["--judge", "none"])


def test_a_gpu_gives_the_hosts_hash_and_sketch(samebits, tmp_path):
    has_gpu = "import torch; raise SystemExit(not torch.cuda.is_available())"
    if subprocess.run([PYTHON, "-c", has_gpu], check=False).returncode != 0:
        pytest.skip("this PyTorch has no CUDA device")
    on_the_gpu = """
    for stream in torch.cuda.default_stream(), torch.cuda.Stream():
        with torch.cuda.stream(stream):
            for base in bases():
                for view, own in zip(views(base), views(base.cuda())):
                    check(summary(own), summary(view), 2 * view.numel())
            large = torch.arange(9_000_000, device="cuda").float().mul_(3)
            check(summary(large), summary(large.cpu()), large.numel())

    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = large * 2
    graph.replay()
    assert summary(doubled).hash == summary(large * 2).hash
    """
    record_script(samebits, tmp_path / "t", SUMMARIES + on_the_gpu, flags=["--judge", "none"])
