"""Python's values as JSON."""

import base64
import dataclasses
import datetime
import enum
import json
import math
from collections import deque
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from .. import own_code

#: Their objects are the agent's machinery, though many are dataclasses or Pydantic models.
MACHINERY = (
    *("agents", "anthropic", "google", "httpx", "httpx2", "langchain", "langgraph", "langsmith", "logfire", "mcp"),
    *("openai", "opentelemetry", "pydantic_ai", "pydantic_settings"),
)
DEEPEST = 60
#: Stands for a value that is to be left out.
NOTHING: Any = object()

_machinery: dict[type, bool] = {}

Opaque = Callable[[object, tuple[str, ...]], Any]


def is_machinery(kind: type) -> bool:
    """It is asked of every record, so each class is looked at once."""
    if kind not in _machinery:
        _machinery[kind] = _is_of_a_framework(kind)
    return _machinery[kind]


def _is_of_a_framework(kind: type) -> bool:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__ if not own_code.has_class(base)]
    return any(package in MACHINERY or package.startswith("langchain_") for package in packages)


def fields(value: object) -> dict[str, Any] | None:
    """Those of a record: a dataclass, a Pydantic model or an object of one of the user's classes."""
    kind: Any = type(value)
    if isinstance(value, type):
        return None
    if hasattr(kind, "__pydantic_fields__") or hasattr(kind, "model_fields"):
        return {**vars(value), **(getattr(value, "__pydantic_extra__", None) or {})}
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
    if own_code.has_class(kind) or isinstance(value, SimpleNamespace) or hasattr(kind, "__attrs_attrs__"):
        slots = [name for base in kind.__mro__ for name in getattr(base, "__slots__", ()) if not name.startswith("__")]
        return {**{name: getattr(value, name, None) for name in slots}, **getattr(value, "__dict__", {})}
    return None


class Reader:
    """`opaque` is given what is not data, with its path, and returns what stands for it."""

    def __init__(self, opaque: Opaque, *, skips_machinery: bool) -> None:
        self.opaque = opaque
        self.skips_machinery = skips_machinery
        #: Pydantic's classes that are known to be records. Large data has thousands of each.
        self._models: set[type] = set()

    def read(self, value: object, path: tuple[str, ...] = (), above: tuple[int, ...] = ()) -> Any:
        kind = type(value)
        if kind is str or kind is int or kind is bool or value is None:
            return value
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(value)
        if id(value) in above:
            return "(what holds this)"
        if len(above) > DEEPEST:
            return self.opaque(value, path)
        above = (*above, id(value))
        if isinstance(value, Mapping):
            read = {key_text(key): self.read(item, (*path, key_text(key)), above) for key, item in list(value.items())}
            return {key: item for key, item in read.items() if item is not NOTHING}
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self.read(value._asdict(), path, above)
        if isinstance(value, list | tuple | deque | set | frozenset):
            items = [self.read(item, (*path, str(index)), above) for index, item in enumerate(list(value))]
            items = [item for item in items if item is not NOTHING]
            if value and not items:
                return NOTHING
            return sorted(items, key=_set_order) if isinstance(value, set | frozenset) else items
        simpler = self._simpler(value)
        return self.opaque(value, path) if simpler is NOTHING else self.read(simpler, path, above)

    def of_record(self, value: Any) -> Any:
        """For `json.dumps`. It raises a `TypeError` for what only `read` can take."""
        if type(value) in self._models and not value.__pydantic_extra__:
            return value.__dict__
        if isinstance(value, Collection) or (simpler := self._simpler(value)) is NOTHING:
            raise TypeError
        if hasattr(value, "__pydantic_extra__"):
            self._models.add(type(value))
        return simpler

    def _simpler(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return value.value
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, datetime.timedelta):
            return value.total_seconds()
        if isinstance(value, Decimal | Fraction):
            return _number(value)
        if isinstance(value, str | UUID | PurePath):
            return str.__str__(value) if isinstance(value, str) else str(value)
        if isinstance(value, int):
            return int(value)
        if isinstance(value, bytes | bytearray | memoryview):
            return base64.b64encode(value).decode()
        package = type(value).__module__.partition(".")[0]
        if package == "pandas" and hasattr(value, "to_dict"):
            return value.to_dict("records") if hasattr(value, "columns") else value.to_dict()
        if package == "numpy" and hasattr(value, "tolist"):
            return value.tolist()
        found = None if self.skips_machinery and is_machinery(type(value)) else fields(value)
        return NOTHING if found is None else found


def _number(value: Decimal | Fraction) -> int | float | str:
    """As text if JSON would round it."""
    if isinstance(value, Decimal) and not value.is_finite():
        return str(value)
    if value == int(value):
        return int(value)
    return float(value) if type(value)(repr(float(value))) == value else str(value)


def _set_order(item: object) -> tuple[float, str]:
    return (item, "") if isinstance(item, int | float) else (math.inf, json.dumps(item, sort_keys=True))


def key_text(key: object) -> str:
    if type(key) is str:
        return key
    plain = shown(key)
    return plain if isinstance(plain, str) else json.dumps(plain)


def _describe(value: object, _: tuple[str, ...]) -> str:
    # The default text holds an address, which differs from run to run.
    has_text = type(value).__str__ is not object.__str__
    return str(value) if has_text else f"<{type(value).__name__}>"


_SHOWN = Reader(_describe, skips_machinery=False)


def shown(value: object) -> Any:
    """For an argument or a result, which is shown whatever it is."""
    return _SHOWN.read(value)
