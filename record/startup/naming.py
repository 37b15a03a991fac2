"""Names an object after the variable that it is being made for, which survives edits to a script.

The bytecode tells. Reading a frame's locals would change how long the program's objects live.
"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Container
from types import CodeType, FrameType

from .library import Source
from .sources import is_users

STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<genexpr>")


def variable_of(instruction: dis.Instruction, place: int) -> str:
    """From Python 3.13 on, one instruction may name two."""
    names = instruction.argval
    return str(names[place] if isinstance(names, tuple) else names)


@functools.lru_cache(maxsize=16)
def instructions_of(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def returns(code: CodeType, variable: str) -> bool:
    instructions = instructions_of(code)
    return any(
        following.opname == "RETURN_VALUE"
        and "LOAD_FAST" in instruction.opname
        and variable_of(instruction, -1) == variable
        for instruction, following in zip(instructions, instructions[1:])
    )


@functools.lru_cache(maxsize=4096)
def target_of(code: CodeType, offset: int) -> str | None:
    """Where the value of the call at this offset is put. None if it goes to the caller."""
    if code.co_name in COMPREHENSIONS:
        return None
    has_loop_variable = False  # of a comprehension that Python 3.12 has inlined
    for instruction in instructions_of(code):
        if instruction.offset <= offset:
            continue
        if instruction.opname == "RETURN_VALUE":
            return None
        if instruction.opname == "END_FOR":
            has_loop_variable = True
        elif instruction.opname.startswith(STORES):
            if not has_loop_variable:
                variable = variable_of(instruction, 0)
                return None if returns(code, variable) else variable
            has_loop_variable = False
        elif (
            instruction.opname in ("POP_TOP", "STORE_SUBSCR", "GET_ITER") and not has_loop_variable
        ):
            break
    return ""


def assignment(constructors: Container[CodeType] = ()) -> tuple[str, Source]:
    """ "rng" and its line, during `self.rng = make()`. No name if there is no variable."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        if is_users(code.co_filename) and code not in constructors:
            target = target_of(code, frame.f_lasti)
            if target is not None:
                return target, Source(code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return "", Source()


def assigned_name() -> str:
    return assignment()[0]


def unused(name: str, taken: Container[str]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name} {count}"
    return candidate
