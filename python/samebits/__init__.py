"""Judge your own kernels, audit a block, and run, merge and check from Python."""

from samebits import testing
from samebits._audit import Audit, audit
from samebits._commands import check, doctor, fleet, merge, run
from samebits._executable import Error
from samebits._judge import Counterexample, Judgement, judge

__all__ = [
    "Audit",
    "Counterexample",
    "Error",
    "Judgement",
    "__version__",
    "audit",
    "check",
    "doctor",
    "fleet",
    "judge",
    "merge",
    "run",
    "testing",
]
__version__ = "0.1.0"
