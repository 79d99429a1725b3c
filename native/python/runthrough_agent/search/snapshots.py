"""The agent's data at each position of a search, and what a call changed in it, as the store shows that."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..channel import Message
from ..data.found import Found, Variable
from ..data.plain import NOTHING, key_text
from ..loaded import Loaded
from .journal import Attributes, Edit, Journal
from .tables import Copies, Tables

Path = tuple[str | int, ...]
DEEPEST = 40


@dataclass
class Snapshot:
    parent: "Snapshot | None"
    edits: list[Edit]
    changes: list[Message]
    #: The store's own objects, by its keys.
    roots: dict[str, Any]
    databases: Copies
    random_state: Any
    ids_drawn: int
    verdicts: dict[str, Message] = field(default_factory=dict)

    def way(self) -> list["Snapshot"]:
        """From the first."""
        way = [self]
        while parent := way[-1].parent:
            way.append(parent)
        return way[::-1]


class Snapshots:
    def __init__(self, loaded: Loaded) -> None:
        self.source = source = loaded.source
        self.ids = loaded.ids
        functions = [tool.function for tool in loaded.outline.tools]
        # All that the agent holds is undone, though a `store` may show only a part.
        found = source if isinstance(source, Found) else Found(functions, lambda: None, loaded.databases)
        roots = self._roots()
        self.journal = Journal()
        self.journal.follow(Attributes(found.variables))
        self.journal.follow(Attributes({"context": Variable(loaded.driver, "context")}))
        for root in roots.values():
            self.journal.follow(root)
        self.tables = Tables(loaded.databases)
        self.current = Snapshot(None, [], [], roots, self.tables.copy(), random.getstate(), self.ids.drawn)

    def _roots(self) -> dict[str, Any]:
        return {key_text(key): value for key, value in self.source.live().items()}

    def take(self, look: Callable[[], list[Edit]] | None = None) -> Snapshot:
        """After a call. It is the same as before if nothing changed. `look` is a quicker way than at everything."""
        edits, has_written = (look or self.journal.edits)(), self.tables.have_changed()
        earlier, live = self.current, self._roots()
        # A store may build its parts anew at each look.
        kept = {key: old for key, old in earlier.roots.items() if key in live and _is_same(old, live[key])}
        if not edits and not has_written and len(kept) == len(live) == len(earlier.roots):
            return earlier
        roots = live | kept
        changes = [self._change((key,), roots.get(key, NOTHING)) for key in earlier.roots | roots if key not in kept]
        keys: dict[int | None, list[str]] = {}
        for key, root in roots.items():
            keys.setdefault(self.journal.follow(root), []).extend([key] if key in kept else [])
        changes += [change for edit in edits for change in self._changes(edit, keys)]
        databases = self.tables.copy() if has_written else earlier.databases
        # It is larger than all else in a snapshot, and seldom changes.
        random_state = earlier.random_state if (state := random.getstate()) == earlier.random_state else state
        self.current = Snapshot(earlier, edits, changes, roots, databases, random_state, self.ids.drawn)
        return self.current

    def discard(self, edits: list[Edit]) -> None:
        """Puts back what has changed since the current snapshot."""
        self.journal.undo(reversed(edits))
        if self.tables.have_changed():
            self.tables.restore(self.current.databases)
        self.restore(self.current)

    def restore(self, wanted: Snapshot) -> None:
        if wanted is not self.current:
            here, there = self.current.way(), wanted.way()
            shared = sum(ours is theirs for ours, theirs in zip(here, there, strict=False))
            for snapshot in reversed(here[shared:]):
                self.journal.undo(snapshot.edits)
            for snapshot in there[shared:]:
                self.journal.redo(snapshot.edits)
            if wanted.databases is not self.current.databases:
                self.tables.restore(wanted.databases)
            self.current = wanted
        random.setstate(wanted.random_state)
        self.ids.drawn = wanted.ids_drawn

    def _paths(self, index: int, keys: dict[int | None, list[str]], below: tuple[int, ...] = ()) -> Iterator[Path]:
        yield from ((key,) for key in keys.get(index, []))
        for holder, step in self.journal.places(index) if len(below) < DEEPEST else []:
            if holder not in below:
                is_list = isinstance(self.journal.containers[holder], list | tuple)
                for path in self._paths(holder, keys, (*below, index)):
                    yield (*path, step if is_list else key_text(step))

    def _changes(self, edit: Edit, keys: dict[int | None, list[str]]) -> Iterator[Message]:
        for path in self._paths(edit.index, keys):
            if edit.keys is not None:
                yield from (self._change((*path, key_text(key)), edit.new[key]) for key in edit.keys)
            elif isinstance(edit.new, list) and len(edit.new) >= len(edit.old):
                yield from (self._change((*path, index), item) for index, item in enumerate(edit.new, edit.kept))
            else:
                yield self._change(path, self.journal.owners[edit.index])

    def _change(self, path: Path, value: object) -> Message:
        plain = value if value is NOTHING else self.source.reader.read(value, tuple(map(str, path)))
        if plain is NOTHING:
            return {"path": path}
        if isinstance(plain, int | float):
            return {"path": path, "value": plain}
        text = self.source.without_secrets(json.dumps({path[-1]: plain}, separators=(",", ":")))
        return {"path": path, "value": next(iter(json.loads(text).values()))}


def _is_same(old: object, new: object) -> bool:
    try:
        return old is new or bool(old == new)
    except (ValueError, TypeError, RecursionError):
        return False
