"""The values that a function's own source tells apart."""

import ast
import inspect
import math
import textwrap
from collections.abc import Iterator
from functools import cache
from types import CodeType

from .. import reach

Literal = str | int | float
MOST, LONGEST_TEXT = 64, 40


def literals(function: object) -> list[Literal]:
    """Its own come first, and then those of the constants and functions that it uses."""
    parts = reach.reachable(function, lambda value: [] if isinstance(value, dict | list | tuple) else None)
    found: list[object] = []
    for own in filter(reach.is_own_function, parts):
        found += _written(own.__code__)
        named = [own.__globals__.get(name) for code in reach.codes(own.__code__) for name in code.co_names]
        for value in [*named, *reach.closure(own).values()]:
            is_a_few = isinstance(value, list | tuple | set | frozenset | dict) and len(value) <= MOST // 2
            found += sorted(value, key=str) if is_a_few else [value]  # type: ignore[arg-type]
    numbers = [value for value in found if type(value) in (int, float) and math.isfinite(value)]  # type: ignore[arg-type]
    texts = [value for value in found if type(value) is str and 0 < len(value) <= LONGEST_TEXT]
    return [*list(dict.fromkeys(texts))[:MOST], *list(dict.fromkeys(numbers))[:MOST]]  # type: ignore[list-item]


@cache
def _written(code: CodeType) -> list[object]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):  # It has no file, or is a lambda in the middle of a statement.
        return []
    nodes = list(ast.walk(tree))
    numbers = [node.value for node in nodes if isinstance(node, ast.Constant) and not isinstance(node.value, str)]
    return [*(text for node in nodes for tested in _tested(node) for text in _constants(tested)), *numbers]


def _tested(node: ast.AST) -> list[ast.expr]:
    """What it compares something with, or keeps to do so."""
    match node:
        case ast.Compare(left=left, comparators=others):
            return [left, *others]
        case ast.MatchValue(value) | ast.Assign(value=ast.List() | ast.Tuple() | ast.Set() | ast.Dict() as value):
            return [value]
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith"), args=arguments):
            return arguments
        case ast.comprehension(iter=items) | ast.For(iter=items):
            return [items]
        case _:
            return []


def _constants(node: ast.expr | None) -> Iterator[object]:
    match node:
        case ast.Constant(value):
            yield value
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            yield from (value for item in items for value in _constants(item))
        case ast.Dict(keys=keys):
            yield from (value for key in keys for value in _constants(key))
