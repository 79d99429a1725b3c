"""Gives the agent a copy of each SQLite file that it opens through `sqlite3`, so that the user's is never written."""

import functools
import os
import re
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from ..problems import Problem

Tables = dict[str, list[dict[str, Any]]]
_connect = sqlite3.connect
SETTINGS = ("row_factory", "text_factory", "isolation_level")
DEFINITIONS = ("create_function", "create_aggregate", "create_collation", "create_window_function", "set_authorizer")
#: What a connection holds beside its file, and would lose if it were opened again.
OWN_STATE = re.compile(r"\s*(CREATE\s+TEMP|ATTACH)", re.IGNORECASE)


class Opened:
    """How a connection was set up, so that a fork can open it again on its own copy."""

    def __init__(self, original: Path, query: str | None, options: dict[str, Any]) -> None:
        self.original = original
        self.query = query
        self.options = options
        self.definitions: list[Callable[[Any], object]] = []
        self.statements: list[str] = []
        self.settings: dict[str, Any] = {}

    def address(self, copy: Path) -> str:
        return str(copy) if self.query is None else f"{copy.as_uri()}?{self.query}"


class Databases:
    """Made before the agent is imported."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: By the user's file.
        self.copies: dict[Path, Path] = {}
        self.in_memory: weakref.WeakSet[sqlite3.Connection] = weakref.WeakSet()
        #: The user's files that the agent itself has opened.
        self.opened: set[Path] = set()
        self._stamps: dict[Path, object] = {}
        self._connections: weakref.WeakKeyDictionary[sqlite3.Connection, Opened] = weakref.WeakKeyDictionary()
        self._is_importing = True
        self._attached: str | None = None
        connect = functools.wraps(_connect)(functools.partial(self._open))
        for module in (sqlite3, sqlite3.dbapi2):
            setattr(module, "connect", connect)  # noqa: B010

    def copy_of(self, original: Path) -> Path:
        if original not in self.copies:
            self._stamps[original] = _stamp(original)
            self.copies[original] = self._copy(original)
        return self.copies[original]

    def _copy(self, source: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self.folder), source.name)
        for ending in ("", "-wal", "-journal"):
            if os.path.exists(f"{source}{ending}"):
                shutil.copyfile(f"{source}{ending}", f"{copy}{ending}")
        return copy

    def _open(self, database: Any, *args: Any, **options: Any) -> sqlite3.Connection:
        names = (
            "timeout",
            "detect_types",
            "isolation_level",
            "check_same_thread",
            "factory",
            "cached_statements",
            "uri",
        )
        options |= dict(zip(names, args, strict=False))
        factory = _tracked(options.pop("factory", sqlite3.Connection))
        name, query = os.fsdecode(database), None
        if name.startswith("file:"):
            address = urlsplit(name)
            name, query, options["uri"] = url2pathname(address.path), address.query, True
        if name in ("", ":memory:") or re.search("mode=memory|vfs=memdb", query or ""):
            connection: Any = _connect(database, factory=factory, **options)
            self.in_memory.add(connection)
            return connection  # type: ignore[no-any-return]
        original = Path(name).resolve()
        if not original.parent.is_dir():
            raise sqlite3.OperationalError("unable to open database file")
        self.opened.add(original)
        opened = Opened(original, query, options)
        connection = _connect(opened.address(self.copy_of(original)), factory=factory, **options)
        connection.set_authorizer(self._authorize)
        if self._is_importing:
            connection.opened = opened
            connection.set_trace_callback(opened.statements.append)
            self._connections[connection] = opened
        return connection  # type: ignore[no-any-return]

    def _authorize(self, action: int, name: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_ATTACH and name not in ("", ":memory:"):
            self._attached = name or "a file"
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    def end_import(self) -> None:
        self._is_importing = False
        for connection in list(self._connections):
            try:
                connection.set_trace_callback(None)
            except sqlite3.ProgrammingError:  # It is closed.
                del self._connections[connection]

    def can_reopen(self) -> bool:
        held = self._connections.items()
        return not any(link.in_transaction or any(map(OWN_STATE.match, how.statements)) for link, how in held)

    def close_for_forks(self) -> None:
        """SQLite forbids carrying an open file across a fork."""
        for connection, opened in self._connections.items():
            opened.settings = {name: getattr(connection, name) for name in SETTINGS}
            connection.close()

    def reopen_in(self, folder: Path) -> None:
        """In a fork: it gets its own copy of each file as the import left it."""
        self.folder = folder
        self.copies = {original: self._copy(copy) for original, copy in self.copies.items()}
        for connection, opened in self._connections.items():
            sqlite3.Connection.__init__(connection, opened.address(self.copies[opened.original]), **opened.options)
            connection.set_authorizer(self._authorize)
            for define in opened.definitions:
                define(connection)
            for statement in opened.statements:
                if re.match(r"\s*PRAGMA\s+\w+\s*=", statement, re.IGNORECASE):
                    connection.execute(statement).fetchall()
            for name, value in opened.settings.items():
                setattr(connection, name, value)

    def check(self) -> None:
        if self._attached:
            raise Problem(f"the agent attached {self._attached} to a SQLite database, and that cannot be given a copy")
        for original, stamp in self._stamps.items():
            if _stamp(original) != stamp:
                raise Problem(
                    f"{original.name} itself changed during the run, and not its copy",
                    key="store",
                    detail="only what goes through Python's `sqlite3` is given the copy",
                )

    def read(self, original: Path) -> Tables:
        """What has been committed."""
        copy = self.copy_of(original)
        if not copy.exists():
            return {}
        with closing(self.connect(original)) as connection:
            return read_tables(connection)

    def connect(self, original: Path) -> sqlite3.Connection:
        return _connect(f"file:{quote(self.copy_of(original).as_posix())}", uri=True, timeout=1)


def read_tables(connection: sqlite3.Connection) -> Tables:
    cursor = sqlite3.Cursor(connection)
    listed = cursor.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND substr(name, 1, 7) != 'sqlite_'")
    tables = {}
    for (table,) in listed.fetchall():
        rows = cursor.execute(f"SELECT * FROM {quoted(table)}").fetchall()
        columns = [column[0] for column in cursor.description]
        tables[table] = [dict(zip(columns, row, strict=True)) for row in rows]
    return tables


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _stamp(file: Path) -> object:
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None


@functools.cache
def _tracked(base: type[sqlite3.Connection]) -> type[sqlite3.Connection]:
    """A class that notes what is defined on a connection. The built-in one can have no weak reference either."""

    def noting(name: str) -> Callable[..., object]:
        def define(connection: Any, *args: Any, **options: Any) -> object:
            def again(reopened: Any) -> object:
                return getattr(base, name)(reopened, *args, **options)

            if hasattr(connection, "opened"):
                connection.opened.definitions.append(again)
            return again(connection)

        return define

    methods = {name: noting(name) for name in DEFINITIONS if hasattr(base, name)}
    return type(base.__name__, (base,), {"__module__": base.__module__, **methods})
