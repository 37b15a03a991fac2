"""Finds where the user's source sets a rate by hand. Watching a dict would mean replacing it."""

from __future__ import annotations

import ast
import contextlib
import functools
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from .library import Source
from .sources import is_users

GROUPS = "param_groups"


def mentions_groups(node: ast.AST) -> bool:
    return any(getattr(inner, "attr", "") == GROUPS for inner in ast.walk(node))


def names_of_groups(tree: ast.AST) -> set[str]:
    """The variables that are given groups, as in `for group in optimizer.param_groups`."""
    targets: list[ast.AST] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.For) and mentions_groups(node.iter):
            targets.append(node.target)
        elif isinstance(node, ast.Assign) and mentions_groups(node.value):
            targets += [target for target in node.targets if not isinstance(target, ast.Subscript)]
    return {n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)}


def holders_of_rate(node: ast.AST) -> Iterator[ast.expr]:
    """`group`, if the node is `group["lr"] = ...` or `group.update(lr=...)`."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        if isinstance(node.slice, ast.Constant) and node.slice.value == "lr":
            yield node.value
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        names = [keyword.arg for keyword in node.keywords]
        if node.func.attr == "update" and "lr" in names:
            yield node.func.value


@functools.lru_cache(maxsize=4096)
def lines_in(file: str) -> list[int]:
    with contextlib.suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        text = Path(file).read_bytes()
        if GROUPS.encode() in text:
            tree = ast.parse(text)
            groups = names_of_groups(tree)
            return sorted(
                holder.lineno
                for node in ast.walk(tree)
                for holder in holders_of_rate(node)
                if mentions_groups(holder)
                or any(getattr(inner, "id", "") in groups for inner in ast.walk(holder))
            )
    return []


def users_files() -> Iterator[str]:
    for module in list(sys.modules.values()):
        if type(module) is type(sys):  # a lazy module might load if it were asked
            file = vars(module).get("__file__")
            if isinstance(file, str) and file.endswith(".py") and is_users(file):
                yield file


@functools.lru_cache(maxsize=64)
def rate_assignment(step: Source) -> Source | None:
    """Of several, the nearest above the optimizer's step, or else the first."""
    above = [line for line in lines_in(step.file) if line <= step.line]
    if above:
        return Source(step.file, above[-1])
    for file in (step.file, *users_files()):
        if lines := lines_in(file):
            return Source(file, lines[0])
    return None
