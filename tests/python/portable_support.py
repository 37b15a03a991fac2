"""Runs programs with the portable kernels."""

import functools
import json
import textwrap

from audit_support import PYTHON, SECOND_PYTHON
from install_support import BUILD, SOURCE, attempt

PYTHONS = [python for python in (PYTHON, SECOND_PYTHON) if python]
TRAIN = SOURCE / "examples/portable/train.py"
PRELUDE = """
import hashlib, json, samebits, torch
import torch.nn.functional as F
from torch import nn

def bits(*tensors):
    parts = (bytes(t.detach().reshape(-1).clone().view(torch.uint8).tolist()) for t in tensors)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

seen = {}
"""


@functools.cache
def instruction_sets():
    """Those of this processor, from scalar to the best."""
    refusal = attempt(BUILD / "bin/samebits", "portable", "--isa", "?", "--", "true").stderr
    return refusal.strip().rpartition("only ")[2].split(", ")


def seen_by(program, folder, python=PYTHON, env=None):
    """Runs a program that uses `samebits.portable()` itself, and returns its dictionary `seen`."""
    script = folder / "program.py"
    script.write_text(PRELUDE + textwrap.dedent(program) + "\nprint(json.dumps(seen))\n")
    paths = {"PYTHONPATH": SOURCE / "python", "SAMEBITS_EXECUTABLE": BUILD / "bin/samebits"}
    done = attempt(python, script, env={**paths, **(env or {})}, cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
