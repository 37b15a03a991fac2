"""Records commands and compares their traces, for the tests of `record` and `diff`.

`samebits` is the fixture of that name. In a fixture that outlives a test, pass
`in_folder(run_samebits, folder)`.
"""

import functools
import json
import os
import textwrap
from pathlib import Path

import pytest
from audit_support import PYTHON, needs_torch

__all__ = ["EXAMPLES", "KERAS_PYTHON", "PYTHON", "needs_keras", "needs_torch"]

EXAMPLES = Path(__file__).parents[2] / "examples/diff"
KERAS_PYTHON = os.environ.get("SAMEBITS_KERAS_PYTHON")
# A training that needs no framework, and so starts fast. Its argument is the number of steps.
SNAPSHOTS = """
import sys, numpy, samebits
for step in range(1, int(sys.argv[1]) + 1):
    samebits.snapshot(step, weights=numpy.arange(64.0) / step)
print("trained")
"""

needs_keras = pytest.mark.skipif(
    not KERAS_PYTHON, reason="SAMEBITS_KERAS_PYTHON names no Python with TensorFlow"
)


def in_folder(run_samebits, folder):
    return functools.partial(run_samebits, cwd=folder)


def record(samebits, trace, *command, flags=(), env=None, status=0):
    """Returns the finished `samebits record`, which must have ended with `status`."""
    done = samebits("record", "-o", trace, *flags, "--", *command, env=env)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def record_example(samebits, trace, example, *arguments, python=PYTHON, **options):
    return record(samebits, trace, python, EXAMPLES / example, *arguments, **options)


def record_script(samebits, trace, text, *arguments, python=PYTHON, **options):
    """`trace` is a whole path. The text is saved beside it, as train.py."""
    script = Path(trace).with_name("train.py")
    assert script.is_absolute()
    script.write_text(textwrap.dedent(text))
    return record(samebits, trace, python, script, *arguments, **options)


def diff(samebits, a, b, *flags):
    """The JSON of `samebits diff`, with its exit status under "status"."""
    done = samebits("diff", "--json", a, b, *flags)
    assert done.returncode in (0, 1), done.stderr
    return {**json.loads(done.stdout), "status": done.returncode}


def answer(outcome):
    """("state", "schedule"); the cause is None if there is none."""
    return outcome["verdict"], outcome["cause"] or None


def roots(outcome):
    return [answer(difference) for difference in outcome["differences"]]
