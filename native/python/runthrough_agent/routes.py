"""Where a function leads, read from its source, for a framework that is not told."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from types import FunctionType

from .reach import closure

#: For each way out, the name that it gives, or None if that is worked out as it runs.
Routes = list[str | None]


def returned(function: object) -> Routes:
    """What a routing function returns."""
    if not isinstance(function, FunctionType) or (tree := _parse(function)) is None:
        return [None]
    lambdas = [node for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
    if function.__name__ == "<lambda>":
        return list(_names(lambdas[0].body, function)) if len(lambdas) == 1 else [None]
    values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return) and node.value]
    return [name for value in values for name in _names(value, function)]


def given_as(keyword: str, function: FunctionType) -> Routes:
    """What a function passes for this keyword, in any call."""
    tree = _parse(function) if keyword in repr(function.__code__.co_consts) else None
    keywords = [node for node in ast.walk(tree) if isinstance(node, ast.keyword)] if tree else []
    return [name for node in keywords if node.arg == keyword for name in _names(node.value, function)]


def _parse(function: FunctionType) -> ast.AST | None:
    try:
        return ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
    except (OSError, SyntaxError):  # It has no file, or is a lambda in the middle of a statement.
        return None


def _names(value: ast.expr, function: FunctionType) -> Iterator[str | None]:
    match value:
        case ast.Constant(str(name)):
            yield name
        case ast.IfExp(body=first, orelse=second):
            yield from _names(first, function)
            yield from _names(second, function)
        case ast.List(items) | ast.Tuple(items):
            for item in items:
                yield from _names(item, function)
        case ast.ListComp(elt=item) | ast.Call(func=ast.Name("Send"), args=[item, *_]):
            yield from _names(item, function)
        case ast.Name(name) if name not in function.__code__.co_varnames:
            held = closure(function).get(name, function.__globals__.get(name))
            yield held if isinstance(held, str) else None
        case _:
            yield None
