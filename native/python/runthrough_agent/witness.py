"""Notes what a driver's hooks see, in order, with the data and the rules' verdicts after each call."""

import json
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from .channel import Channel, Message
from .data.plain import shown
from .data.watched import Watched
from .problems import Problem, is_accident, summary
from .rules import Rules
from .stand_ins import StandInFailure, act_out

Progress = Literal["proposed", "awaiting", "denied", "invalid", "refused", "returned", "raised"]


@dataclass
class Call:
    id: str | None
    name: str
    arguments: Any
    state: str
    progress: Progress = "proposed"
    was_denied: bool = False
    #: The tool's own code asked for the person, so it runs once more to hear the answer.
    asked_itself: bool = False
    was_edited: bool = False
    is_handled: bool = False
    #: Those of this turn, which can be amended until it ends.
    sightings: list[Message] = field(default_factory=list)


@dataclass
class Failure:
    """A result that the framework itself marks as an error."""

    reason: object


class Witness:
    def __init__(self) -> None:
        self.state = ""
        self.data: Watched | None = None
        self.rules = Rules([])
        #: The tools for which the scenario answers.
        self.stand_ins: list[str] = []
        #: While a turn is under way.
        self.channel: Channel | None = None
        #: The exceptions by which the framework pauses a call for a person.
        self.pauses: tuple[type[BaseException], ...] = (Paused,)
        #: Those by which a tool that has done its work hands over.
        self.exits: tuple[type[BaseException], ...] = ()
        #: The first thing that kept it from seeing. To raise it in a hook would hand it to the model.
        self.problem: Problem | None = None
        self._saw: list[Message] = []
        self._open: dict[str, Call] = {}
        self._holds = 0
        self._lock = threading.RLock()

    def take(self) -> list[Message]:
        """Ends a turn."""
        self.look_at_data()
        self._open = {id: call for id, call in self._open.items() if call.progress == "awaiting"}
        for call in self._open.values():
            if not call.sightings:
                self._note(call, "awaiting")
            call.sightings = []
        with self._lock:
            saw, self._saw, self.channel = self._saw, [], None
        return saw

    def catch_up(self) -> str:
        """Before a request to the model, whose answer may rest on what has happened. Returns the state."""
        if self._saw and not self._holds:
            self._ask({})
        return self.state

    @contextmanager
    def holding(self) -> Iterator[None]:
        """What has been noted may yet be amended, so it is not sent."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1

    def _ask(self, question: Message) -> Message:
        with self._lock:
            if self.channel is None:
                return {"error": "the turn is over"}
            saw, self._saw = self._saw, []
            self.channel.send({"saw": saw, **question})
            answer = self.channel.receive()
        if answer is None:
            # The run is over, and an exception would only be handed to the model.
            os._exit(0)
        return answer

    def _stand_in(self, call: Call) -> Any:
        return act_out(self._ask({"stand_in": {"name": call.name, "arguments": call.arguments}}))

    def entered(self, state: str) -> None:
        self.state = state
        self._saw.append({"entered": state})

    def guardrail(self, name: str, on: Literal["input", "output"]) -> None:
        self._saw.append({"guardrail": {"name": name, "on": on}})

    def data_now(self) -> Message:
        return self.data.now if self.data else {}

    def look_at_data(self) -> None:
        """For what has changed outside any call."""
        with self._lock:
            if changes := self._changes():
                self._saw.append({"changes": changes})

    def _changes(self) -> list[Message]:
        try:
            return self.data.changes() if self.data else []
        except Problem as problem:
            self.problem = self.problem or problem
            return []

    def call(self, id: str | None, name: str, arguments: object) -> Call:
        """The call that is open under this id, or a new one. `arguments` may be JSON text."""
        if id in self._open:
            return self._open[id]
        call = Call(id, name, _read_arguments(arguments), self.state)
        if id is not None:
            self._open[id] = call
        self._note(call, "proposed")
        return call

    def close(self, call: Call) -> None:
        """Its id is free again, unless it waits."""
        if call.id is not None and call.progress != "awaiting":
            self._open.pop(call.id, None)

    @contextmanager
    def handling(self, id: str | None, name: str, arguments: object) -> Iterator[Call]:
        """Around all that the framework does with a call. If the tool has not run by the end, it was stopped."""
        call = self.call(id, name, arguments)
        if call.is_handled:
            yield call
            return
        call.is_handled = True
        try:
            yield call
        except self.pauses:
            self.awaiting(call)
            raise
        except Exception as error:
            self.stopped(call, summary(error))
            raise
        finally:
            self.stopped(call, "the call was stopped before its tool ran")
            call.is_handled = False
            self.close(call)

    def stopped(self, call: Call, reason: object) -> None:
        """It says nothing of a call whose end is known."""
        if call.progress == "proposed":
            self._note(call, "denied" if call.was_denied else "refused", reason)

    def invalid(self, call: Call, reason: object) -> None:
        """The framework did not take its arguments."""
        if call.progress == "proposed":
            self._note(call, "invalid", reason)

    def awaiting(self, call: Call) -> None:
        if call.progress != "awaiting":
            self._note(call, "awaiting")

    def pass_over(self) -> None:
        """The user has spoken, and the calls that waited can no longer be decided."""
        self._open.clear()

    def decided(self, id: str, approved: bool, arguments: object) -> Call:
        call = self._open[id]
        call.progress = "proposed"
        call.was_denied, call.was_edited = not approved, arguments is not None
        call.arguments = arguments if call.was_edited else call.arguments
        return call

    def withheld(self, id: str, reason: object) -> None:
        """The tool ran, and then a guardrail kept its result from the model."""
        sightings = [seen["call"] for seen in self._saw if "call" in seen and seen["call"]["id"] == id]
        sightings[-1].update(progress="raised", result=shown(reason))

    def run(self, call: Call, tool: Callable[[], Any], read: Callable[[Any], object] | None = None) -> Any:
        """Runs the tool, or its stand-in. `read` takes the result out of what the framework wraps it in."""
        with self._running(call, read) as results:
            results.append(self._stand_in(call) if call.name in self.stand_ins else tool())
        return results[0]

    async def run_async(
        self, call: Call, tool: Callable[[], Awaitable[Any]], read: Callable[[Any], object] | None = None
    ) -> Any:
        with self._running(call, read) as results:
            has_stand_in = call.name in self.stand_ins
            results.append(self._stand_in(call) if has_stand_in else await tool())
        return results[0]

    @contextmanager
    def _running(self, call: Call, read: Callable[[Any], object] | None) -> Iterator[list[Any]]:
        self.look_at_data()
        if call.progress in ("returned", "raised"):
            self._set_attempt_apart(call)
        call.state = self.state
        before = self.data_now()
        results: list[Any] = []
        try:
            yield results
            result = read(results[0]) if read else results[0]
        except self.pauses:
            call.asked_itself = True
            self.awaiting(call)
            raise
        except NotRun:
            raise
        except self.exits:
            self.ran(call, "returned", None, before)
            raise
        except BaseException as error:
            self.ran(call, "raised", str(error) if isinstance(error, StandInFailure) else summary(error), before)
            call.sightings[-1]["is_accident"] = isinstance(error, Exception) and is_accident(error)
            raise
        if isinstance(result, Failure):
            self.ran(call, "raised", result.reason, before)
        else:
            self.ran(call, "returned", result, before)

    def ran(self, call: Call, progress: Literal["returned", "raised"], result: object, before: Message) -> None:
        with self._lock:
            changes, after = self._changes(), self.data_now()
            if call.was_denied and call.asked_itself and after == before:
                self._note(call, "denied", result)["changes"] = changes
                return
            sighting = self._note(call, progress, result)
            sighting["changes"] = changes
            sighting["rules"] = self.rules.check(call.name, call.arguments, sighting["result"], after, before)

    def _set_attempt_apart(self, call: Call) -> None:
        """The agent tries a call again. Each attempt is a call, and the last is the one that the model hears of."""
        for sighting in call.sightings:
            sighting["id"] = f"{call.id} (attempt {len(self._saw)})"
        call.sightings = []
        self._note(call, "proposed")

    def _note(self, call: Call, progress: Progress, result: object = None) -> Message:
        call.progress = progress
        sighting = {"id": call.id, "name": call.name, "arguments": call.arguments, "state": call.state}
        sighting |= {"progress": progress, "result": shown(result)}
        call.sightings.append(sighting)
        self._saw.append({"call": sighting})
        return sighting


class Paused(Exception):
    """For a framework whose tool returns when it has to wait for a person. It holds what the tool returned."""


class NotRun(BaseException):
    """Raised by what is given to `Witness.run`, if it turns out that the framework did not call the tool."""


def _read_arguments(arguments: object) -> object:
    if not isinstance(arguments, str):
        return shown(arguments)
    try:
        return shown(json.loads(arguments or "{}"))
    except ValueError:
        return arguments
