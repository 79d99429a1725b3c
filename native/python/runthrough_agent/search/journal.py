"""Notices what a call wrote to the agent's objects, and can undo and redo that.

It holds a shallow copy of every container. To compare those runs in C, and a child that is still the same object is
not looked into. A look still costs time in step with all the data, whatever the call touched.
"""

import operator
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

from ..data.found import Variable
from ..data.plain import NOTHING, fields, is_machinery

_ATOMS = frozenset((str, int, float, bool, bytes, type(None)))


class Edit:
    """How one container changed."""

    def __init__(self, index: int, old: Any, new: Any) -> None:
        self.index = index
        #: For a dict that lost no key: those that differ. For a list: how many of its first items stayed.
        self.keys: list[Any] | None = None
        self.kept = 0
        if isinstance(old, dict) and old.keys() <= new.keys():
            self.keys = [key for key, value in new.items() if old.get(key, NOTHING) is not value]
            old, new = ({key: side[key] for key in self.keys if key in side} for side in (old, new))
        elif isinstance(old, list):
            differing = compress(range(len(old)), map(operator.is_not, old, new))
            self.kept = next(differing, min(len(old), len(new)))
            old, new = old[self.kept :], new[self.kept :]
        else:
            # The journal goes on writing to its own copy.
            new = new.copy()
        self.old, self.new = old, new

    def write(self, container: Any, content: Any) -> None:
        if isinstance(container, list):
            container[self.kept :] = content
        elif self.keys is not None:
            for key in self.keys:
                if key in content:
                    container[key] = content[key]
                else:
                    container.pop(key, None)
        else:
            container.clear()
            (container.extend if isinstance(container, deque) else container.update)(content)


class Attributes:
    """Values that no dict holds: a module's variables, a closure's, or an object's slots."""

    def __init__(self, variables: dict[str, Variable]) -> None:
        self.variables = variables

    def copy(self) -> dict[str, Any]:
        return {name: variable.value() for name, variable in self.variables.items()}

    def __ne__(self, copy: object) -> bool:
        assert isinstance(copy, dict)
        return any(variable.value() is not copy.get(name, NOTHING) for name, variable in self.variables.items())

    def __setitem__(self, name: str, value: Any) -> None:
        variable = self.variables[name]
        if value is NOTHING:
            delattr(variable.holder, variable.attribute)
        else:
            setattr(variable.holder, variable.attribute, value)

    def pop(self, name: str, default: None) -> None:
        """A variable that was first seen after a call keeps its value, as a module that the call imported has it."""


class Journal:
    def __init__(self) -> None:
        self.containers: list[Any] = []
        self._copies: list[Any] = []
        #: By the id of a container, or of the record whose fields it holds. The objects are kept, so no id comes again.
        self.indexes: dict[int, int] = {}
        self.owners: list[object] = []
        #: For each container: those in which it has been seen, each with its key there.
        self.holders: list[list[tuple[int, Any]]] = []

    def follow(self, value: object) -> int | None:
        """From now on it watches the value and all inside it. Returns its index, unless it cannot change."""
        waiting: list[tuple[Any, int | None, Any]] = [(value, None, None)]
        self._follow(waiting)
        return self.indexes.get(id(value))

    def _follow(self, waiting: list[tuple[Any, int | None, Any]]) -> None:
        while waiting:
            value, holder, key = waiting.pop()
            index = self.indexes.get(id(value))
            if index is None:
                container = _container(value)
                if container is None:
                    continue
                index = self.indexes[id(value)] = len(self.containers)
                self.containers.append(container)
                self._copies.append(copy := _copy(container))
                self.owners.append(value)
                self.holders.append([])
                waiting.extend(_children(index, copy))
            if holder is not None and (holder, key) not in self.holders[index][-4:]:
                self.holders[index].append((holder, key))

    def content(self, index: int) -> Any:
        """As it was at the last look."""
        return self._copies[index]

    def edits(self, among: list[int] | None = None) -> list[Edit]:
        """What has changed since the last look."""
        indexes = among or range(len(self.containers))
        sides = [map(side.__getitem__, among) if among else side for side in (self.containers, self._copies)]
        try:
            changed = list(compress(indexes, map(operator.ne, *sides)))
        except (ValueError, TypeError, RecursionError):  # An array that was replaced does not say whether it is equal.
            changed = [index for index in indexes if _differs(self.containers[index], self._copies[index])]
        edits = []
        for index in changed:
            old, self._copies[index] = self._copies[index], _copy(self.containers[index])
            edits.append(edit := Edit(index, old, self._copies[index]))
            self._follow(list(_children(index, edit.new)))
        return edits

    def undo(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._write(edit, edit.old)

    def redo(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._write(edit, edit.new)

    def _write(self, edit: Edit, content: Any) -> None:
        container = self.containers[edit.index]
        edit.write(container, content)
        if isinstance(container, Attributes):
            self._copies[edit.index] = container.copy()
        else:
            edit.write(self._copies[edit.index], content)

    def places(self, index: int) -> Iterator[tuple[int, Any]]:
        """Each container that holds this one now, with its key or index there."""
        own = self.owners[index]
        for holder, key in dict.fromkeys(self.holders[index]):
            content = self._copies[holder]
            if isinstance(content, dict):
                if content.get(key) is own:
                    yield holder, key
            else:
                yield from ((holder, position) for position, item in enumerate(content) if item is own)


def _container(value: Any) -> Any:
    if isinstance(value, dict | list | set | deque | tuple | Attributes):
        return value
    if callable(value) or is_machinery(type(value)) or (found := fields(value)) is None:
        return None
    held = getattr(value, "__dict__", None)
    if held is not None and held.keys() >= found.keys():
        return held
    return Attributes({name: Variable(value, name) for name in found})


def _copy(container: Any) -> Any:
    if isinstance(container, dict):
        return dict(container)
    return container if isinstance(container, tuple) else container.copy()


def _children(index: int, content: Any) -> Iterator[tuple[Any, int, Any]]:
    if isinstance(content, dict):
        return ((item, index, key) for key, item in content.items() if type(item) not in _ATOMS)
    return ((item, index, None) for item in content if type(item) not in _ATOMS)


def _differs(container: Any, copy: Any) -> bool:
    try:
        return bool(container != copy)
    except (ValueError, TypeError, RecursionError):
        return True
