"""What the model is offered at each place of a search."""

import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from .. import own_code
from ..channel import Message
from ..problems import Problem, summary, trace
from ..references import resolve
from .direct import Direct, Offered
from .literals import literals
from .waiting import Interrupted

#: A snapshot's number, and a state.
Place = tuple[int, str]
#: The packages that know nothing of the agent's data. What `concurrent` runs is on another thread, and not seen.
IMPARTIAL = (sys.stdlib_module_names - {"concurrent"}) | {
    *("agents", "google", "langchain_core", "langgraph", "pydantic", "pydantic_ai", "runthrough_agent"),
    *("typing_extensions", "typing_inspection"),
}


@dataclass
class _Offer:
    tools: dict[str, Offered]
    #: Only impartial code ran to list it, so it does not depend on the data.
    is_fixed: bool


class Offers:
    def __init__(self, direct: Direct, wait_for: Callable[[Awaitable[Any]], Any], rules: list[str]) -> None:
        self.direct = direct
        self.wait_for = wait_for
        self.rule_literals = [value for rule in rules for value in literals(resolve(rule, "python"))]
        self._offers: dict[Place, _Offer] = {}
        self._described: dict[str, Message] = {}
        self._writers: set[str] = set()

    def at(self, place: Place) -> dict[str, Offered]:
        """The agent must stand there."""
        if place not in self._offers:
            self._offers[place] = self._list()
        return self._offers[place].tools

    def carry_over(self, tool: str, earlier: Place, later: Place) -> bool:
        """After a write. Returns whether the same is offered as before it."""
        # A tool may hand its agent another tool, so its first write is looked into.
        is_same = tool in self._writers and earlier[1] == later[1] and self._offers[earlier].is_fixed
        self._writers.add(tool)
        if is_same:
            self._offers[later] = self._offers[earlier]
        return is_same

    def _list(self) -> _Offer:
        offer = _Offer({}, is_fixed=True)

        def notice(frame: FrameType, event: str, argument: object) -> None:
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            if package not in IMPARTIAL or own_code.has_file(frame.f_code.co_filename):
                offer.is_fixed = False
                sys.setprofile(None)

        sys.setprofile(notice)
        try:
            found = self.wait_for(self.direct.offered())
        except (Exception, Interrupted) as error:
            raise Problem(f"its tools cannot be listed: {summary(error)}", detail=trace(error)) from None
        finally:
            sys.setprofile(None)
        # Of two with one name, that which is offered directly is taken.
        offer.tools = {own.tool.name: own for own in sorted(found, key=lambda own: -len(own.via))}
        return offer

    def describe(self, offered: Offered) -> Message:
        if offered.tool.name not in self._described:
            found = [*literals(offered.tool.function), *self.rule_literals]
            self._described[offered.tool.name] = {"literals": found, "place": offered.tool.to_json()["place"]}
        told: Message = {"name": offered.tool.name, "description": offered.tool.description[:80], "via": offered.via}
        told |= {"is_handoff": offered.is_handoff, "is_marked_read_only": offered.is_marked_read_only}
        told |= {"is_unchecked": offered.is_unchecked}
        return told | {"parameters": offered.tool.parameters} | self._described[offered.tool.name]
