"""The lines that made or loaded the state, and that set the rate."""

from __future__ import annotations

import dis
from typing import Any

from ..library import Source
from ..sources import is_users
from .notes import Marks

made: Marks[Source] = Marks()  # Keras's variables and schedules
assigned: Marks[Source] = Marks()
follow_metrics: Marks[bool] = Marks()  # the variables of such rates
loaded: Source | None = None  # what last loaded any weights


def of_variable(variable: Any, otherwise: Source) -> Source:
    """State that was never assigned is what the latest load left out."""
    return assigned.get(variable) or loaded or made.get(variable) or otherwise


def of_function(function: Any) -> Source | None:
    """Its last `return`, if it is the user's."""
    if not hasattr(function, "__code__") and callable(function):
        function = type(function).__call__
    code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
    if code is None or not is_users(code.co_filename):
        return None
    starts = [(offset, line) for offset, line in dis.findlinestarts(code) if line]
    return Source(code.co_filename, starts[-1][1] if starts else code.co_firstlineno)


def of_rate(rate: Any) -> Source | None:
    return of_function(rate) or assigned.get(rate) or made.get(rate)
