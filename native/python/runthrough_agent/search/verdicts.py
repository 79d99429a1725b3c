"""The pack's Python rules, after a direct call."""

import inspect
from functools import cached_property
from typing import Any

from .. import rules
from ..channel import Message
from ..references import resolve
from .snapshots import Snapshot


class _Step(rules.Step):
    """It works the store out only for a rule that asks, and shares what did not change."""

    def __init__(self, call: Message, first: Message, before: Snapshot, after: Snapshot) -> None:
        super().__init__(call["call"], call["arguments"], call["result"], first, first)
        self._snapshots = before, after

    @cached_property
    def before(self) -> Message:
        return _store_at(self._snapshots[0], self._store)

    @cached_property
    def store(self) -> Message:
        return _store_at(self._snapshots[1], self._store)


class Verdicts:
    def __init__(self, references: list[str], first_store: Message) -> None:
        self.rules = {reference: rules.load(reference) for reference in references}
        self.of_data_alone = {own for own in references if not inspect.signature(resolve(own, "python")).parameters}
        self.first_store = first_store

    def after(self, call: Message, before: Snapshot, after: Snapshot) -> dict[str, Message]:
        verdicts = {}
        for name, rule in self.rules.items():
            verdict = after.verdicts.get(name) or rules._verdict(rule, _Step(call, self.first_store, before, after))
            verdicts[name] = after.verdicts.setdefault(name, verdict) if name in self.of_data_alone else verdict
        return verdicts


def _store_at(snapshot: Snapshot, store: Message) -> Message:
    for change in (change for own in snapshot.way() for change in own.changes):
        store = _changed(store, change["path"], change)
    return store


def _changed(holder: Any, path: tuple[Any, ...], change: Message) -> Any:
    if not isinstance(holder, dict | list):
        return holder
    step, copy = path[0], holder.copy()
    is_there = step in holder if isinstance(holder, dict) else isinstance(step, int) and step < len(holder)
    if len(path) > 1 or "value" not in change:
        if is_there and len(path) > 1:
            copy[step] = _changed(holder[step], path[1:], change)
        elif is_there:
            del copy[step]
    elif isinstance(copy, list) and not is_there:
        copy.append(change["value"])
    else:
        copy[step] = change["value"]
    return copy
