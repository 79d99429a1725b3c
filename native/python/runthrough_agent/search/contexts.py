"""The context or deps that an agent's tools take, for a pack that names none."""

import inspect
import typing
from contextlib import suppress
from types import FunctionType

from .. import own_code
from ..channel import Message
from ..loaded import Loaded

#: The frameworks' classes that carry it, each generic in its type.
CARRIERS = ("RunContextWrapper", "ToolContext", "RunContext", "ToolRuntime", "Runtime")


def lacking(loaded: Loaded) -> Message | None:
    if loaded.make_context or (kind := _wanted(loaded)) is None:
        return None
    makers: list[tuple[str, object]] = [
        (f"{module.__name__}:{name}", value)
        for module in own_code.modules()
        for name, value in vars(module).items()
        if isinstance(value, FunctionType)
        and value.__module__ == module.__name__
        and _hints(value).get("return") is kind
    ]
    makers += [(f"{kind.__module__}:{kind.__qualname__}", kind)] if "<" not in kind.__qualname__ else []
    return {"name": kind.__name__, "maker": next((name for name, maker in makers if _makes(maker, kind)), None)}


def _wanted(loaded: Loaded) -> type | None:
    hints = [hint for tool in loaded.outline.tools for hint in _hints(tool.function).values()]
    carried = [
        typing.get_args(hint)[0] for hint in hints if getattr(typing.get_origin(hint), "__name__", "") in CARRIERS
    ]
    declared = [getattr(loaded.driver.agent, name, None) for name in ("deps_type", "context_schema")]
    plain = (type(None), object, typing.Any)
    return next((kind for kind in carried + declared if isinstance(kind, type) and kind not in plain), None)


def _hints(function: object) -> dict[str, object]:
    with suppress(Exception):  # A hint may name what is imported only for a type checker.
        return typing.get_type_hints(inspect.unwrap(function))  # type: ignore[arg-type]
    return {}


def _makes(maker: typing.Any, kind: type) -> bool:
    with suppress(Exception):
        return not inspect.iscoroutinefunction(maker) and isinstance(maker(), kind)
    return False
