"""The kinds of data that a pack's `store` can name."""

import inspect
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Mapping, MutableMapping
from contextlib import closing
from pathlib import Path
from typing import Any

from ..channel import Message
from ..problems import Problem, summary, trace
from ..references import holder_of
from .databases import Databases, quoted, read_tables
from .plain import Reader, fields
from .seeding import seed_attribute, seed_into


def _refuse(value: object, path: tuple[str, ...]) -> None:
    raise Problem(
        f"the store cannot be copied: `{'.'.join(path) or 'store'}` is a `{type(value).__name__}`, which is not data",
        key="store",
        detail="name a function that returns the data as maps, lists and records",
    )


class Source(ABC):
    reader = Reader(_refuse, skips_machinery=False)

    @abstractmethod
    def live(self) -> Mapping[Any, Any]:
        """The data's own objects, by the store's keys."""

    @abstractmethod
    def seed(self, key: str, value: Any) -> None: ...

    def without_secrets(self, text: str) -> str:
        return text


class Named(Source):
    """An object, or a function that gives one. It is looked up each time, as a tool may bind the name anew."""

    def __init__(self, reference: str) -> None:
        self.reference = reference
        self.holder, self.name = holder_of(reference, "store")

    def _value(self) -> Any:
        value = getattr(self.holder, self.name)
        if not inspect.isroutine(value) and not hasattr(value, "func"):
            return value
        try:
            return value()
        except Exception as error:
            raise Problem(f"`{self.reference}` failed: {summary(error)}", key="store", detail=trace(error)) from None

    def live(self) -> Mapping[Any, Any]:
        value = self._value()
        if isinstance(value, sqlite3.Connection):
            return read_tables(value)
        held = value if isinstance(value, Mapping) else fields(value)
        return {self.name: value} if held is None else held

    def seed(self, key: str, value: Any) -> None:
        data = self._value()
        if isinstance(data, sqlite3.Connection):
            seed_table(data, key, value)
        elif isinstance(data, MutableMapping):
            seed_into(data, key, value)
        elif fields(data) is not None:
            seed_attribute(data, key, value)
        elif key == self.name:
            seed_attribute(self.holder, key, value)
        else:
            raise LookupError(f"the store's only key is `{self.name}`")


class Database(Source):
    def __init__(self, file: Path, databases: Databases) -> None:
        self.file = file.resolve()
        self.databases = databases
        if not self.file.is_file() and self.file not in databases.opened:
            detail = "`store` is MODULE:OBJECT, or the path of a SQLite file from the pack's folder"
            raise Problem(f"there is no file {file.name}", key="store", detail=detail)

    def live(self) -> Mapping[Any, Any]:
        for other in self.databases.opened - {self.file}:
            if other.name == self.file.name:
                detail = f"it opened {other}, and the store is {self.file}"
                raise Problem(f"the agent uses another {other.name} than the store", key="store", detail=detail)
        return self.databases.read(self.file)

    def seed(self, key: str, value: Any) -> None:
        with closing(self.databases.connect(self.file)) as connection:
            seed_table(connection, key, value)


def seed_table(connection: sqlite3.Connection, table: str, rows: list[Message]) -> None:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise TypeError("a table is a list of rows, and each row is a map")
    with connection:
        connection.execute(f"DELETE FROM {quoted(table)}")
        for row in rows:
            columns, places = ", ".join(map(quoted, row)), ", ".join("?" * len(row))
            connection.execute(f"INSERT INTO {quoted(table)} ({columns}) VALUES ({places})", list(row.values()))
