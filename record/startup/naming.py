"""Names an object after the variable that it is being made for, which survives edits to a script.

The bytecode tells. Reading a frame's locals would change how long the program's objects live.
"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Container, Iterator
from types import CodeType, FrameType

from .library import Source
from .sources import is_users

STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
STORES_BELOW_THE_TOP = ("STORE_ATTR", "STORE_FAST_STORE_FAST")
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


def path_from(code: CodeType, offset: int) -> Iterator[dis.Instruction]:
    """What follows, without the `else` of a conditional expression."""
    for instruction in instructions_of(code):
        if instruction.offset > offset:
            yield instruction
            if instruction.opname == "JUMP_FORWARD":
                offset = instruction.argval - 1


def count_above(above: int, instruction: dis.Instruction, following: dis.Instruction) -> int:
    """How many values lie on ours after the instruction, as in `a, b = ours(), other()`."""
    name, count = instruction.opname, instruction.arg or 2
    if name in ("SWAP", "ROT_TWO"):
        return {0: count - 1, count - 1: 0}.get(above, above)
    if name == "ROT_THREE":
        return (above + 2) % 3
    if name == "BUILD_TUPLE" and following.opname == "UNPACK_SEQUENCE":
        return max(count - 1 - above, 0)
    if name == "UNPACK_SEQUENCE":
        return above
    return max(above + dis.stack_effect(instruction.opcode, instruction.arg, jump=False), 0)


def target_of_comprehension(code: CodeType, end: int) -> str | None:
    """Python 3.12 inlines it, and puts back its loop's variables before or after its value."""
    restored = {one.argval for one in instructions_of(code) if one.opname == "LOAD_FAST_AND_CLEAR"}
    for instruction in path_from(code, end):
        if instruction.opname == "RETURN_VALUE":
            return None
        if instruction.opname.startswith(STORES):
            count = 2 if instruction.opname == "STORE_FAST_STORE_FAST" else 1
            for variable in (variable_of(instruction, i) for i in range(count)):
                if variable not in restored:
                    return None if returns(code, variable) else variable
    return ""


@functools.lru_cache(maxsize=4096)
def target_of(code: CodeType, offset: int) -> str | None:
    """Where the value of the call at this offset is put. None if it goes to the caller."""
    if code.co_name in COMPREHENSIONS:
        return None
    above = 0
    path = list(path_from(code, offset))
    for instruction, following in zip(path, path[1:] + path[-1:]):
        name = instruction.opname
        if name == "RETURN_VALUE":
            return None
        if name == "END_FOR":
            return target_of_comprehension(code, instruction.offset)
        if name.startswith(STORES) and above <= int(name in STORES_BELOW_THE_TOP):
            variable = variable_of(instruction, above)
            return None if returns(code, variable) else variable
        if name in ("POP_TOP", "STORE_SUBSCR", "GET_ITER"):
            break
        above = count_above(above, instruction, following)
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
