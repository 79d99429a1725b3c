"""Ids that are the same in each run, in place of those that the agent's own code draws at random."""

import random
import secrets
import sys
import uuid
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import own_code
from .hooks import wrap

#: These draw on behalf of their caller, as for a `default_factory`.
_GO_BETWEENS = ("secrets", "pydantic", "dataclasses", "attr")


class Ids:
    """Made before the agent is imported, so that `from uuid import uuid4` gets it too."""

    def __init__(self) -> None:
        self.are_repeatable = False
        self.drawn = 0
        self._take_over(uuid, "uuid4", lambda source: uuid.UUID(int=source.getrandbits(128), version=4))
        self._take_over(secrets, "token_bytes", lambda source, nbytes=None: source.randbytes(nbytes or 32))
        self._take_over(secrets, "choice", random.Random.choice)
        self._take_over(secrets, "randbelow", random.Random.randrange)

    def _take_over(self, module: object, name: str, draw: Callable[..., Any]) -> None:
        @wrap(module, name)
        def repeatable(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            if not self.are_repeatable or not _is_own_code(sys._getframe()):
                return original(*args, **options)
            self.drawn += 1
            return draw(random.Random(self.drawn), *args, **options)


def _is_own_code(frame: FrameType | None) -> bool:
    """A framework draws ids too, and other numbers of them for a direct call than for a whole turn."""
    while frame and (
        own_code.is_ours(frame.f_code.co_filename)
        or frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS
    ):
        frame = frame.f_back
    return frame is not None and own_code.has_file(frame.f_code.co_filename)
