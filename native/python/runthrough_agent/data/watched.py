"""The data as it was last seen, and what has changed since."""

import json
import marshal
import sqlite3
from collections.abc import Iterator
from typing import Any

from ..channel import Message
from ..problems import Problem, summary
from .plain import NOTHING, key_text
from .sources import Source


class Watched:
    def __init__(self, source: Source) -> None:
        self.source = source
        #: It is replaced and never changed, so an earlier one stays good.
        self.now: Message = {}
        self._texts: dict[str, str] = {}

    def changes(self) -> list[Message]:
        """Each has a `path` of keys and indexes, and a `value` unless that was removed."""
        try:
            texts = {key_text(key): self._text(key_text(key), value) for key, value in list(self.source.live().items())}
        except (sqlite3.Error, RuntimeError, OSError) as error:
            raise Problem(f"the store cannot be read: {summary(error)}", key="store") from None
        before, self.now = self.now, {}
        for key, text in texts.items():
            if text == self._texts.get(key) and key in before:
                self.now[key] = before[key]
            elif text:
                self.now |= json.loads(self.source.without_secrets(f"{{{json.dumps(key)}:{text}}}"))
        self._texts = texts
        return list(_differences(before, self.now, []))

    def _text(self, key: str, value: object) -> str:
        """Empty for what is no data."""
        try:
            # Most data is JSON or records already, and then this is many times quicker than a walk.
            return json.dumps(value, separators=(",", ":"), allow_nan=False, default=self.source.reader.of_record)
        except (TypeError, ValueError):
            plain = self.source.reader.read(value, (key,))
            return "" if plain is NOTHING else json.dumps(plain, separators=(",", ":"))

    def seed(self, values: Message) -> None:
        for key, value in values.items():
            try:
                self.source.seed(key, value)
            except Problem:
                raise
            except Exception as error:
                raise Problem(f"the store's `{key}` cannot be seeded: {error}", key="store") from None
        live = {key_text(key): value for key, value in self.source.live().items()} if values else {}
        for key, value in values.items():
            if not _has(self.source.reader.read(live.get(key, NOTHING)), value):
                raise Problem(
                    f"the store's `{key}` cannot be seeded: it does not read back as it was given",
                    key="store",
                    detail="a `store` function that builds its answer anew can be read, and not written",
                )


def _has(found: Any, given: Any) -> bool:
    """A record may have more fields than were given, and a time or an amount another spelling."""
    if isinstance(given, dict):
        return isinstance(found, dict) and all(_has(found.get(key, NOTHING), item) for key, item in given.items())
    if isinstance(given, list):
        is_as_long = isinstance(found, list) and len(found) == len(given)
        return is_as_long and (all(map(_has, found, given)) or all(item in found for item in given))
    return bool(found == given) or _spelling(found) == _spelling(given)


def _spelling(value: object) -> object:
    try:
        return float(str(value))
    except ValueError:
        return str(value).replace("Z", "+00:00").replace("T", " ").removesuffix(" 00:00:00")


def _differences(old: Any, new: Any, path: list[str | int]) -> Iterator[Message]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"path": [*path, key]} for key in old if key not in new)
        for key, value in new.items():
            if not _same(old.get(key, NOTHING), value):
                yield from _differences(old.get(key, NOTHING), value, [*path, key])
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        for index, value in enumerate(new):
            was = old[index] if index < len(old) else NOTHING
            if not _same(was, value):
                yield from _differences(was, value, [*path, index])
    else:
        yield {"path": path, "value": new}


def _same(old: Any, new: Any) -> bool:
    # To Python, True is 1. This version of `marshal` writes values alone, and not which objects are shared.
    return old is new or (old == new and marshal.dumps(old, 2) == marshal.dumps(new, 2))
