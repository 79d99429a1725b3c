"""With no `store`: the data that the agent's own modules and its context hold."""

import dis
import functools
import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import closing, nullcontext
from dataclasses import dataclass
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .. import own_code, reach
from .databases import Databases, read_tables
from .plain import NOTHING, Reader, fields, is_machinery
from .seeding import seed_attribute, seed_into
from .sources import Source, seed_table

SECRET = re.compile(
    r'("[^"\\]*(?:api_?key|secret|secret_key|password|passwd|authorization|token)":)("(?:[^"\\]|\\.)+")'
    r'|(://[^\s:/@"]+:)([^\s/@"]+)(?=@)',
    re.IGNORECASE,
)
#: Each match has one of these, which are far quicker to look for.
SECRET_WORDS = ('key":"', 'secret":"', 'password":"', 'passwd":"', 'authorization":"', 'token":"', "://")


@dataclass
class Variable:
    holder: Any
    attribute: str
    #: A constant is no data until it has been given another value than this.
    constant: Any = NOTHING

    def value(self) -> Any:
        try:
            return getattr(self.holder, self.attribute, NOTHING)
        except ValueError:  # A closure's variable that has not been assigned.
            return NOTHING


class Found(Source):
    reader = Reader(lambda value, path: NOTHING, skips_machinery=True)

    def __init__(self, tools: list[object], context: Callable[[], Any], databases: Databases) -> None:
        self.context = context
        self.databases = databases
        self.variables: dict[str, Variable] = {}
        #: Modules that are not the agent's, such as those of rules.
        self.left_out: set[str] = set()
        self._known: set[tuple[str, str]] = set()
        #: How many variables each module had when it was last scanned, and the newest of them.
        self._marks: dict[str, tuple[int, str]] = {}
        self._held: dict[int, object] = {}
        self._rebound: set[str] = set()
        code = reach.reachable(tools, lambda value: None if value is tools or callable(value) else [])
        variables = [value for module in own_code.modules() for value in vars(module).values()]
        functions = [value for value in variables + code if reach.is_own_function(value)]
        for function in functions:
            self._rebound |= _assigned(function.__code__)
        self._scan_modules()
        for function in functions:
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
                self._add(name, function.__name__, Variable(cell, "cell_contents"))
        for method in code:
            if isinstance(method, MethodType) and own_code.has_class(type(method.__self__)):
                self._add(type(method.__self__).__name__, method.__name__, Variable(method, "__self__"))

    def _scan_modules(self) -> None:
        """Again at each reading, as a tool may import a module or make a global."""
        for module in own_code.modules():
            mark = len(vars(module)), next(reversed(vars(module)))
            if self._marks.get(module.__name__) == mark:
                continue
            self._marks[module.__name__] = mark
            for name, value in list(vars(module).items()):
                if (module.__name__, name) in self._known or name.startswith("__") or module.__name__ in self.left_out:
                    continue
                self._known.add((module.__name__, name))
                if isinstance(value, type) and value.__module__ == module.__name__:
                    for attribute in _class_data(value):
                        self._add(f"{name}.{attribute}", module.__name__, Variable(value, attribute))
                elif not isinstance(value, type | ModuleType | FunctionType):
                    self._add(name, module.__name__, Variable(module, name))

    def _add(self, name: str, owner: str, variable: Variable) -> None:
        value = variable.value()
        can_change = (
            isinstance(value, MutableMapping | list | set) or not _is_hashable(value) or fields(value) is not None
        )
        identity = value if can_change else variable.holder if variable.attribute == "cell_contents" else variable
        if id(identity) in self._held and name not in self._rebound:
            return
        self._held[id(identity)] = identity
        if not can_change and name not in self._rebound:
            variable.constant = value
        taken = self.variables.get(name)
        if taken is None or (taken.holder, taken.attribute) != (variable.holder, variable.attribute):
            self.variables[f"{owner}.{name}" if taken or name == "context" else name] = variable

    def live(self) -> Mapping[Any, Any]:
        self._scan_modules()
        found = {}
        for name, variable in self.variables.items():
            value = variable.value()
            if value is not variable.constant and value is not NOTHING and not _is_no_data(value):
                found[name] = value
        named = {id(value) for value in found.values() if not _is_hashable(value) or fields(value) is not None}
        found = {name: _without(value, named) for name, value in found.items()}
        context = self.context()
        if context is not None and not (isinstance(context, dict) and not context):
            found["context"] = fields(context) or context
        for name, connect in self._databases().items():
            with connect() as connection:
                found[name] = read_tables(connection)
        return found

    def _databases(self) -> dict[str, Callable[[], Any]]:
        found: dict[str, Callable[[], Any]] = {}
        for original in sorted(self.databases.opened):
            if self.databases.copy_of(original).exists():
                name = original.name if original.name not in found else f"{original.parent.name}/{original.name}"
                found[name] = functools.partial(lambda file: closing(self.databases.connect(file)), original)
        for name, variable in self.variables.items() if self.databases.in_memory else ():
            if isinstance(value := variable.value(), sqlite3.Connection) and value in self.databases.in_memory:
                found[name] = functools.partial(nullcontext, value)
        return found

    def seed(self, key: str, value: Any) -> None:
        if key in (databases := self._databases()):
            with databases[key]() as connection:
                for table, rows in value.items():
                    seed_table(connection, table, rows)
        elif key == "context" and (context := self.context()) is not None:
            for name, item in value.items():
                (seed_into if isinstance(context, MutableMapping) else seed_attribute)(context, name, item)
        elif key in self.variables:
            self.variables[key].constant = NOTHING
            seed_attribute(self.variables[key].holder, self.variables[key].attribute, value)
        else:
            names = ", ".join(f"`{name}`" for name in self.reader.read(self.live()))
            raise LookupError(f"the agent's data has {names or 'nothing'}")

    def without_secrets(self, text: str) -> str:
        """No one chose to show this data, and it goes into reports. A digest still shows a change."""

        def hidden(match: re.Match[str]) -> str:
            digest = hashlib.sha256(match[0].encode()).hexdigest()[:4]
            return f'{match[1]}"(hidden {digest})"' if match[1] else f"{match[3]}(hidden)"

        lowered = text.lower()
        return SECRET.sub(hidden, text) if any(word in lowered for word in SECRET_WORDS) else text


def _without(value: object, named: set[int]) -> object:
    """An object that holds what has a name of its own, as a toolkit holds the database, does not show it again."""
    held = {} if is_machinery(type(value)) else fields(value) or {}
    rest = {name: item for name, item in held.items() if id(item) not in named}
    return value if len(rest) == len(held) else rest


def _is_hashable(value: object) -> bool:
    return type(value).__hash__ is not None


def _is_no_data(value: object) -> bool:
    if isinstance(value, dict):
        # A table of tools or of agents.
        return bool(value) and all(callable(item) or is_machinery(type(item)) for item in value.values())
    return type(value).__module__ == "os" or isinstance(value, FunctionType | type | ModuleType)


def _class_data(kind: type) -> Iterator[str]:
    is_plain = type(kind) is type and not issubclass(kind, dict | tuple)
    for name, value in vars(kind).items():
        if is_plain and not name.startswith("__") and isinstance(value, dict | list | set | int | float | str):
            yield name


def _assigned(code: CodeType) -> set[str]:
    """The names that it binds with `global` or `nonlocal`."""
    steps = [step for inner in reach.codes(code) for step in dis.get_instructions(inner)]
    rebound = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    return rebound | {step.argval for step in steps if step.opname == "STORE_DEREF" and step.argval in code.co_freevars}
