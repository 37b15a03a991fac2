"""Audits small PyTorch programs, for the tests of rules and estimates."""

import json
import os
import sys
import textwrap

import pytest

PYTHON = os.environ.get("SAMEBITS_PYTHON", sys.executable)
SECOND_PYTHON = os.environ.get("SAMEBITS_SECOND_PYTHON")
PRELUDE = "import torch\nimport torch.nn.functional as F\ntorch.manual_seed(0)\n"
MARK = "torch.ops.aten.trace.default(torch.zeros(1, 1, dtype=torch.int8))\n"

needs_torch = pytest.mark.skipif(
    os.spawnlp(
        os.P_WAIT,
        PYTHON,
        PYTHON,
        "-c",
        "import importlib.util as u; exit(not u.find_spec('torch'))",
    ),
    reason="the tested Python has no PyTorch",
)


def audited_calls(run_samebits, folder, snippets, python=PYTHON):
    """The judged calls of each named snippet. All run in one process, since importing is slow."""
    program = PRELUDE + "".join(textwrap.dedent(text) + "\n" + MARK for text in snippets.values())
    (folder / "program.py").write_text(program)
    done = run_samebits(
        "audit", "--all", "--calls", "calls.jsonl", "--", python, "program.py", cwd=folder
    )
    assert done.returncode in (0, 1), done.stderr
    groups = [[]]
    for line in (folder / "calls.jsonl").read_text().splitlines():
        call = json.loads(line)
        if call["operation"] == "aten::trace" and call["tensors"] == {"self": "int8 1x1"}:
            groups.append([])
        else:
            groups[-1].append(call)
    return dict(zip(snippets, groups[:-1], strict=True))


def findings(calls):
    return [c for c in calls if c["verdict"] in ("bug", "precision") and not c["requested"]]
