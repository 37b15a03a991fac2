"""`with samebits.audit()` in Python, and samebits::AuditGuard in C++."""

import json
import subprocess

import pytest
from audit_support import PYTHON, needs_torch
from install_support import BUILD, SOURCE, attempt, run

pytestmark = needs_torch

# The planted kernel is wrong on every version of PyTorch.
PROGRAM = """
import json, warnings
import samebits, torch

x = torch.ones(5, 5)
seen = {}
with samebits.audit("clean.json", all=True, calls="calls.jsonl") as clean:
    x.mm(x)
    try:
        with samebits.audit():
            pass
    except samebits.Error as error:
        seen["nested"] = str(error)
x.mm(x)
torch.set_float32_matmul_precision("medium")
with samebits.audit("medium.json"):
    x.mm(x)
with samebits.audit(quiet=True) as idle:
    pass
@torch.library.custom_op("mine::early", mutates_args=())
def early(x: torch.Tensor) -> torch.Tensor:
    return x + 1
with samebits.audit(quiet=True) as custom:
    early(x)
seen["custom"] = custom.summary
try:
    with samebits.audit(quiet=True) as failed:
        x.mm(x)
        raise KeyError
except KeyError:
    seen["failed"] = [failed.status, failed.summary]

warnings.simplefilter("ignore")
library = torch.library.Library("aten", "IMPL")
library.impl("mm", lambda a, b: (a[:, :, None] * b)[:, 1:].sum(1), "CPU")
with samebits.audit(quiet=True, reproducers=None) as faulty:
    x.mm(x)
for name, result in ("clean", clean), ("idle", idle), ("faulty", faulty):
    seen[name] = [result.status, result.passed, result.verdict, result.findings]
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    env = {"PYTHONPATH": SOURCE / "python", "SAMEBITS_EXECUTABLE": BUILD / "bin/samebits"}
    done = attempt(PYTHON, "-c", PROGRAM, env=env, cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), folder


def test_a_block_is_audited_and_nothing_after_it(blocks, run_samebits):
    seen, folder = blocks
    assert seen["clean"] == [0, True, "exact", []]
    assert len((folder / "calls.jsonl").read_text().splitlines()) == 1
    assert run_samebits("check", "clean.json", cwd=folder).returncode == 0


@pytest.mark.parametrize(("name", "permitted"), [("clean", "off"), ("medium", "on")])
def test_the_switches_are_read_as_they_stand(blocks, name, permitted):
    report = json.loads((blocks[1] / f"{name}.json").read_text())
    assert report["runs"][0]["backends"][0]["switches"]["matmul_bf16"] == permitted


def test_a_fault_in_a_block_is_a_finding(blocks):
    seen, folder = blocks
    status, passed, verdict, findings = seen["faulty"]
    assert (status, passed, verdict) == (1, False, "bug")
    assert "aten::mm" in json.dumps(findings)
    assert not (folder / "samebits-findings").exists()


def test_a_block_that_does_nothing_or_raises_is_status_2(blocks):
    seen, _ = blocks
    assert seen["idle"][:2] == [2, False]
    assert seen["failed"][0] == 2
    assert "raised KeyError" in seen["failed"][1]


def test_a_custom_operator_from_before_the_block_is_named(blocks):
    assert "mine::early" in blocks[0]["custom"]


def test_blocks_do_not_nest(blocks):
    assert "being audited already" in blocks[0]["nested"]


def test_the_libtorch_examples_build_against_an_installation_and_work(tmp_path):
    asking = """import sys, torch
print(sys.prefix, torch.utils.cmake_prefix_path, torch.version.cuda, sep="\\n")"""
    home, torch_path, cuda = subprocess.check_output([PYTHON, "-c", asking], text=True).splitlines()
    if cuda != "None":
        pytest.skip("find_package(Torch) of a CUDA build demands its own toolkit")
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "my prefix")
    # A conda environment has LibTorch's other libraries, and its own compilers link to them so.
    paths = f"-DCMAKE_PREFIX_PATH={tmp_path / 'my prefix'};{torch_path};{home}"
    libraries = f"'-L{home}/lib' '-Wl,-rpath,{home}/lib'"
    linking = f"-DCMAKE_EXE_LINKER_FLAGS={libraries} -Wl,--disable-new-dtags"
    run("cmake", "-GNinja", "-S", SOURCE / "examples/libtorch", "-B", tmp_path, paths, linking)
    run("cmake", "--build", tmp_path)
    run(tmp_path / "train", cwd=tmp_path)
    assert "aten::mse_loss_backward" in (tmp_path / "audit.json").read_text()

    other = {"ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": 1}
    portable = run(tmp_path / "portable")
    assert portable.startswith("portable-1 ")
    assert run(tmp_path / "portable", "scalar", env=other) == portable
