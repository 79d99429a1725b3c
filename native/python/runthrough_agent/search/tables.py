"""Copies of the agent's SQLite databases, which a search puts back."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from ..data.databases import Databases

#: In memory, by the connection through which each is put back.
Copies = dict[sqlite3.Connection, sqlite3.Connection]


class Tables:
    def __init__(self, databases: Databases) -> None:
        self.databases = databases
        self._links: dict[Path, sqlite3.Connection] = {}
        #: As each was first seen, for a snapshot from before the agent opened it.
        self._first: Copies = {}
        self._versions = self._read_versions()

    def _connections(self) -> list[sqlite3.Connection]:
        for original in self.databases.copies.keys() - self._links.keys():
            link = self._links[original] = self.databases.connect(original)
            link.execute("PRAGMA synchronous = OFF")
            self._first[link] = sqlite3.Connection(":memory:")
            with suppress(sqlite3.Error):
                sqlite3.Connection(f"{original.as_uri()}?immutable=1", uri=True).backup(self._first[link])
        return [*self._links.values(), *self.databases.in_memory]

    def _read_versions(self) -> list[tuple[int, int]]:
        versions = []
        for connection in self._connections():
            with suppress(sqlite3.Error):
                version = sqlite3.Cursor(connection).execute("PRAGMA data_version").fetchone()[0]
                versions.append((version, connection.total_changes))
        return versions

    def have_changed(self) -> bool:
        """What a call leaves uncommitted in a file is rolled back, as it is not in the store and would lock it."""
        if not self.databases.copies and not self.databases.in_memory:
            return False
        for connection in list(self.databases._connections):
            with suppress(sqlite3.ProgrammingError):
                connection.rollback()
        earlier, self._versions = self._versions, self._read_versions()
        return earlier != self._versions

    def copy(self) -> Copies:
        copies = {}
        for connection in self._connections():
            with suppress(sqlite3.ProgrammingError):
                connection.commit()
                connection.backup(copy := sqlite3.Connection(":memory:"))
                copies[connection] = copy
        return copies

    def restore(self, copies: Copies) -> None:
        for connection, copy in (self._first | copies).items():
            with suppress(sqlite3.ProgrammingError):
                copy.backup(connection)
        self._versions = self._read_versions()
