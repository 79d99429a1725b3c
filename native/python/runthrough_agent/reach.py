"""What a piece of the agent's code can get at, read from its objects and not by running it."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TypeGuard

from . import own_code

_ATOMS = (str, bytes, int, float, bool, type(None))
#: A container with more holds data, and no agent or tool.
_MOST_PARTS = 200


def reachable(start: object, parts: Callable[[object], Iterable[object] | None]) -> list[object]:
    """`parts` gives what a framework's object holds, or None for any other object."""
    found: dict[int, object] = {}
    waiting = [start]
    while waiting:
        value = waiting.pop()
        if type(value) not in _ATOMS and id(value) not in found:
            found[id(value)] = value
            held = parts(value)
            waiting.extend(reversed(list(_parts(value) if held is None else held)))
    return list(found.values())


def _parts(value: object) -> Iterable[object]:
    kind = type(value)
    if isinstance(value, FunctionType):
        return [*closure(value).values(), *_globals(value), getattr(value, "__wrapped__", None)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, dict | list | tuple) and len(value) > _MOST_PARTS:
        return []
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple):
        return value
    if own_code.has_class(kind):
        return [*getattr(value, "__dict__", {}).values(), *vars(kind).values()]
    return []


def closure(function: FunctionType) -> dict[str, object]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # It has not been assigned yet.
            continue
    return variables


def codes(code: CodeType) -> Iterator[CodeType]:
    """With those of the functions inside it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes(inner)


def is_own_function(value: object) -> TypeGuard[FunctionType]:
    return isinstance(value, FunctionType) and own_code.has_file(value.__code__.co_filename)


def _globals(function: FunctionType) -> list[object]:
    if not is_own_function(function):
        return []
    names = [name for code in codes(function.__code__) for name in code.co_names]
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(value) for value in used if isinstance(value, ModuleType) and own_code.has_module(value)]
    return used + [module[name] for module in modules for name in names if name in module]


def place(function: object) -> dict[str, object] | None:
    """The file and line at which the user wrote it."""
    code = getattr(inspect.unwrap(function) if callable(function) else None, "__code__", None)
    if not isinstance(code, CodeType) or not own_code.has_file(code.co_filename):
        return None
    return {"file": own_code.short_path(code.co_filename), "line": code.co_firstlineno}
