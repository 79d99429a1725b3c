"""A scenario's stand-ins for the agent's own tools. Runthrough works out each answer."""

import builtins
from typing import Any

from .channel import Message
from .problems import Problem
from .references import resolve


class StandInFailure(Exception):
    """A failure that the model is to be told of, in its framework's way."""


def act_out(answer: Message) -> Any:
    if "error" in answer:
        raise StandInFailure(answer["error"])
    if "raises" in answer:
        raise exception(answer["raises"])
    return answer["result"]


def exception(name: str) -> Exception:
    """Of a built-in class, or of `MODULE:CLASS`."""
    kind = resolve(name, "python") if ":" in name else getattr(builtins, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        raise Problem(f"`{name}` is not a class of exceptions", detail="name a built-in one, or write MODULE:CLASS")
    try:
        return kind("raised by the scenario's stand-in")
    except TypeError as error:
        raise Problem(f"`{name}` cannot be made from a message alone: {error}") from None
