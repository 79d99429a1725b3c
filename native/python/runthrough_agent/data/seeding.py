"""Puts a scenario's JSON in the place of the agent's data, as the types that were there."""

import copy
import dataclasses
import datetime
import enum
import typing
from collections import deque
from collections.abc import Mapping, MutableMapping
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

from .plain import fields, key_text


def seed_into(data: MutableMapping[Any, Any], key: str, value: Any) -> None:
    own_key = _key_like(data, key)
    if own_key in data:
        data[own_key] = _in_place(data[own_key], _like(data[own_key], value))
    else:
        data[own_key] = _like(_sibling(data, value), value)


def seed_attribute(holder: object, name: str, value: Any) -> None:
    old = getattr(holder, name)
    object.__setattr__(holder, name, _in_place(old, _like(old, value)))


def _in_place(old: Any, new: Any) -> Any:
    """Other modules may hold the old object under names of their own."""
    if type(old) is not type(new):
        return new
    if isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif isinstance(old, list | deque):
        old.clear()
        old.extend(new)
    elif (held := fields(new)) is not None and not isinstance(old, enum.Enum):
        for name, value in held.items():
            object.__setattr__(old, name, _in_place(getattr(old, name, None), value))
    else:
        return new
    return old


def _key_like(data: Mapping[Any, Any], key: str) -> Any:
    known = {key_text(own): own for own in data}
    if key in known:
        return known[key]
    other = next(iter(data), key)
    return int(key) if type(other) is int else _like(other, key)


def _sibling(data: Mapping[Any, Any], value: Any) -> Any:
    """A new entry of a table of records is such a record. In a map of mixed things it has no model."""
    kinds = {type(other) for other in data.values()}
    return next(iter(data.values())) if len(kinds) == 1 and not isinstance(value, str) else None


def _like(model: Any, value: Any) -> Any:
    if value is None or model is None:
        return value
    if isinstance(model, enum.Enum | UUID | PurePath):
        return type(model)(value)
    if isinstance(model, Decimal):
        return Decimal(str(value))
    if isinstance(model, datetime.date | datetime.time):
        return type(model).fromisoformat(value.replace("Z", "+00:00"))
    if isinstance(model, datetime.timedelta):
        return datetime.timedelta(seconds=value)
    if isinstance(model, dict) and isinstance(value, dict):
        made = copy.copy(model)
        made.clear()
        for key, item in value.items():
            own_key = _key_like(model, key)
            made[own_key] = _like(model[own_key] if own_key in model else _sibling(model, item), item)
        return made
    if isinstance(model, list | tuple | set | frozenset | deque) and isinstance(value, list):
        return type(model)(_like(next(iter(model), None), item) for item in value)
    if isinstance(value, dict) and (held := fields(model)) is not None:
        return _record(model, held, value)
    return value


def _record(model: Any, held: dict[str, Any], value: dict[str, Any]) -> Any:
    """The fields that are not given stay as they are in the model."""
    made = copy.copy(model)
    for name, item in value.items():
        if name not in held:
            raise LookupError(f"a `{type(model).__name__}` has no field `{name}`")
        if held[name] or not _has_annotations(model):
            item = _like(held[name], item)
        else:
            item = _by_annotation(model, name, held[name], item)
        object.__setattr__(made, name, item)
    for name in held.keys() - value.keys():
        if isinstance(held[name], list | dict | set):
            object.__setattr__(made, name, copy.copy(held[name]))
    return made


def _has_annotations(model: object) -> bool:
    return dataclasses.is_dataclass(model) or hasattr(type(model), "model_fields")


def _by_annotation(model: object, name: str, old: Any, value: Any) -> Any:
    """For a field that is empty, and so shows no type. Every known framework brings Pydantic."""
    from pydantic import TypeAdapter

    declared = getattr(type(model), "model_fields", {}).get(name)
    annotation = declared.annotation if declared else typing.get_type_hints(type(model)).get(name)
    return _like(old, value) if annotation is None else TypeAdapter(annotation).validate_python(value)
