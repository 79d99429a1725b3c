"""Where a call is likely to have written, in data too large to look at after each one.

A call mostly writes to the rows that its arguments name, and to the rows that those name. So those are looked at, with
all that is in no table. Now and then everything is, and a tool that may have written elsewhere is not trusted again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from .journal import Edit, Journal

#: With fewer containers, to look at all of them is as quick.
MUCH_DATA = 2_000
#: A container that holds more of them is a table, and they are its rows.
LARGEST_RECORD = 48
#: A value that more rows hold, such as a status, names none of them.
MOST_NAMESAKES = 4
#: Everything is looked at after each of a tool's first calls and first writes.
CALLS_ON_TRIAL = 6
#: After that, a full look waits one call for each so many containers. So a call's share does not grow with the data.
CONTAINERS_FOR_A_CALL = 128


class WroteElsewhere(Exception):
    """Which of several calls did so is not known. It holds all the edits since the last look."""


class Rows:
    """The journal's containers by the row that they are in, and the rows by the values that name them."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        sizes = Counter(holders[0][0] for holders in journal.holders if holders)
        self.tables = {index for index, size in sizes.items() if size > LARGEST_RECORD}
        self.row_of: list[int | None] = []
        #: Under `None`, those that are in no row.
        self.members: dict[int | None, list[int]] = defaultdict(list)
        self.names_in: dict[int, set[object]] = defaultdict(set)
        self.by_key: dict[object, list[int]] = defaultdict(list)
        self.by_value: dict[object, set[int]] = defaultdict(set)
        #: For a row: its containers, and those of the rows that it names.
        self._around: dict[int, list[int]] = {}

    def _catch_up(self) -> None:
        for index in range(len(self.row_of), len(self.journal.containers)):
            holder, key = next(iter(self.journal.holders[index]), (None, None))
            row = None if holder is None else self.row_of[holder]
            if row is None and holder in self.tables:
                row = index
                self.by_key[key].append(row)
            self._around.clear()
            self.row_of.append(row)
            self.members[row].append(index)
            if row is not None:
                for name in _names(self.journal.content(index)):
                    self.names_in[row].add(name)
                    self.by_value[name].add(row)

    def _named(self, names: Iterable[object]) -> set[int]:
        rows: set[int] = set()
        for name in names:
            rows.update(self.by_key.get(name, ()))
            holding = self.by_value.get(name, ())
            rows.update(holding if len(holding) <= MOST_NAMESAKES else ())
        return rows

    def near(self, arguments: object) -> list[int]:
        self._catch_up()
        rows = self._named(_leaves(arguments))
        for row in rows - self._around.keys():
            linked = self._named(self.names_in[row]) | {row}
            self._around[row] = [index for other in linked for index in self.members[other]]
        return list(dict.fromkeys(chain(self.members[None], *(self._around[row] for row in rows))))


class Nearby:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.rows = Rows(journal) if len(journal.containers) > MUCH_DATA else None
        #: By tool, and whether the call wrote.
        self.calls: Counter[tuple[str, bool]] = Counter()
        self.distrusted: set[str] = set()
        #: The tool of each call since the last full look.
        self.unconfirmed: list[str] = []

    def edits(self, tool: str, arguments: object) -> list[Edit]:
        if self.rows is None:
            return self.journal.edits()
        edits = self.journal.edits(self.rows.near(arguments))
        self.calls[tool, bool(edits)] += 1
        is_trusted = tool not in self.distrusted and self.calls[tool, bool(edits)] > CALLS_ON_TRIAL
        if is_trusted and len(self.unconfirmed) * CONTAINERS_FOR_A_CALL < len(self.journal.containers):
            self.unconfirmed.append(tool)
            return edits
        earlier, self.unconfirmed = self.unconfirmed, []
        if elsewhere := self.journal.edits():
            self.distrusted |= {tool, *earlier}
            if earlier:
                raise WroteElsewhere(edits + elsewhere)
        return edits + elsewhere


def _names(content: Any) -> Iterator[object]:
    return (
        value for value in (content.values() if isinstance(content, dict) else content) if type(value) in (str, int)
    )


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield value
