"""Judge your own kernels, audit a block or make it portable, and run the commands from Python."""

from samebits import testing
from samebits._audit import Audit, audit
from samebits._commands import check, diff, doctor, fleet, merge, record, run, spread
from samebits._executable import Error
from samebits._judge import Counterexample, Judgement, judge
from samebits._portable import Portable, portable
from samebits._snapshot import snapshot

__all__ = [
    "Audit",
    "Counterexample",
    "Error",
    "Judgement",
    "Portable",
    "__version__",
    "audit",
    "check",
    "diff",
    "doctor",
    "fleet",
    "judge",
    "merge",
    "portable",
    "record",
    "run",
    "snapshot",
    "spread",
    "testing",
]
__version__ = "0.1.0"
