"""Judge your own kernels, audit a block, and run the commands from Python."""

from samebits import testing
from samebits._audit import Audit, audit
from samebits._commands import check, diff, doctor, fleet, merge, record, run, spread
from samebits._executable import Error
from samebits._judge import Counterexample, Judgement, judge
from samebits._snapshot import snapshot

__all__ = [
    "Audit",
    "Counterexample",
    "Error",
    "Judgement",
    "__version__",
    "audit",
    "check",
    "diff",
    "doctor",
    "fleet",
    "judge",
    "merge",
    "record",
    "run",
    "snapshot",
    "spread",
    "testing",
]
__version__ = "0.1.0"
