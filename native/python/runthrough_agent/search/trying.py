"""Answers a search: what is offered at a snapshot, and what a call made there does."""

import asyncio
import gc
import logging
import signal
import sys
import time
from collections.abc import Awaitable
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from itertools import islice
from typing import Any

from .. import own_code
from ..channel import Channel, Message
from ..clock import seconds
from ..data.plain import shown
from ..loaded import Loaded
from ..problems import Problem, is_accident, summary, trace
from ..references import resolve
from .confines import Reaches, Waits
from .contexts import lacking
from .direct import Direct, Failed, Offered, Refused, direct_for
from .literals import literals
from .nearby import Nearby, WroteElsewhere
from .planting import plantable
from .snapshots import Snapshots
from .verdicts import Verdicts

#: A call that works or waits for longer is given up.
WORKING_SECONDS, WAITING_SECONDS = 5, 25
#: Of a result, so that a tool which lists a whole table does not slow the search.
MOST_ITEMS = 200


def _set_alarms(is_on: bool) -> None:
    """Windows has none, so there a call that hangs ends the search at the agent's `timeout`."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, WORKING_SECONDS * is_on)
        signal.alarm(WAITING_SECONDS * is_on)


class _Interrupted(BaseException):
    """No `except Exception` of the agent's stops it. It holds the call's outcome."""


class Trying:
    def __init__(self, loaded: Loaded, rules: list[str]) -> None:
        self.loaded = loaded
        self.direct = direct_for(loaded.driver)
        self.direct.state = loaded.seen.state
        self.reaches = Reaches()
        self.rule_literals = [value for rule in rules for value in literals(resolve(rule, "python"))]
        self._stand_still()
        with suppress(Exception, _Interrupted):  # The whole agent meets the same fault, and reports it.
            self._wait_for(self.direct.enter())
        assert loaded.seen.data
        if type(self.direct).enter is not Direct.enter:
            loaded.seen.data.changes()
        self.first_store, loaded.seen.data = loaded.seen.data.now, None
        self.snapshots = Snapshots(loaded)
        self.nearby = Nearby(self.snapshots.journal)
        # The collector would otherwise go through all the copies again and again.
        gc.freeze()
        self.known = [self.snapshots.current]
        self.verdicts = Verdicts(rules, self.first_store)
        self.offers: dict[tuple[int, str], dict[str, Offered]] = {}
        self.described: dict[str, Message] = {}

    def _stand_still(self) -> None:
        def interrupt(outcome: str) -> Any:
            raise _Interrupted(outcome)

        self.frozen_time = time.time()
        self.loaded.clock.now = self.frozen_time
        Waits.skip()
        logging.disable()
        if sys.platform != "win32":
            for alarm in (signal.SIGALRM, signal.SIGPROF):
                signal.signal(alarm, lambda *_: interrupt("hangs"))
        if self.loaded.router:
            self.loaded.router.before_request = lambda: interrupt("asks_model")

    def _wait_for(self, work: Awaitable[Any]) -> Any:
        loop = self.loaded.driver.loop
        _set_alarms(True)
        try:
            with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                return loop.run_until_complete(work)
        except _Interrupted:
            for task in asyncio.all_tasks(loop):
                task.cancel()
            raise
        finally:
            _set_alarms(False)

    def answer(self, asked: Message) -> Message:
        if "faults" in asked:
            return {"faults": [fault.to_json() for fault in plantable(self.loaded)]}
        self.loaded.clock.now = seconds(asked["now"]) or self.frozen_time
        self.snapshots.restore(self.known[asked["at"]])
        self.direct.state = asked["state"]
        if (place := (asked["at"], asked["state"])) not in self.offers:
            try:
                # Of two with one name, that which is offered directly is taken.
                found = sorted(self._wait_for(self.direct.offered()), key=lambda own: -len(own.via))
            except (Exception, _Interrupted) as error:
                raise Problem(f"its tools cannot be listed: {summary(error)}", detail=trace(error)) from None
            self.offers[place] = {own.tool.name: own for own in found}
        offered = self.offers[place]
        if "call" in asked:
            return self._call(offered[asked["call"]], asked)
        return {"offered": [self._describe(own) for own in offered.values()]}

    def _describe(self, offered: Offered) -> Message:
        if offered.tool.name not in self.described:
            found = [*literals(offered.tool.function), *self.rule_literals]
            self.described[offered.tool.name] = {"literals": found, "place": offered.tool.to_json()["place"]}
        told: Message = {"name": offered.tool.name, "description": offered.tool.description[:80], "via": offered.via}
        told |= {"is_handoff": offered.is_handoff, "is_marked_read_only": offered.is_marked_read_only}
        told |= {"is_unchecked": offered.is_unchecked}
        return told | {"parameters": offered.tool.parameters} | self.described[offered.tool.name]

    def _call(self, offered: Offered, asked: Message) -> Message:
        self.reaches.outside, before = None, self.snapshots.current
        told = self._run(offered, asked["arguments"])
        try:
            after = self.snapshots.take(lambda: self.nearby.edits(offered.tool.name, asked["arguments"]))
        except WroteElsewhere as elsewhere:
            self.snapshots.discard(elsewhere.args[0])
            return self.answer(asked)
        if self.reaches.outside:
            return {"outcome": "blocked", "result": self.reaches.outside}
        if told["outcome"] in ("returned", "raised"):
            told["rules"] = self.verdicts.after(asked | told, before, after)
        if after is not before:
            self.known.append(after)
            told |= {"at": len(self.known) - 1, "changes": after.changes}
        return told | {"state": self.direct.state, "follows_ids": before.ids_drawn > 0}

    def _run(self, offered: Offered, arguments: Message) -> Message:
        try:
            return {"outcome": "returned", "result": shown(_shortened(self._wait_for(offered.run(arguments))))}
        except _Interrupted as interruption:
            return {"outcome": interruption.args[0]}
        except Refused:
            return {"outcome": "refused"}
        except Failed as failure:
            return {"outcome": "raised", "result": shown(failure.args[0])}
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            self.reaches.note(error)
            told: Message = {"outcome": "raised", "result": summary(error)}
            if is_accident(error) or not offered.handles(error):
                told["thrown"] = {"place": _place(error)}
            return told


def _place(error: BaseException) -> Message | None:
    """The last line of the user's own."""
    place, link = None, error.__traceback__
    while link:
        if own_code.has_file(file := link.tb_frame.f_code.co_filename):
            place = {"file": file, "line": link.tb_lineno}
        link = link.tb_next
    return place and place | {"file": own_code.short_path(str(place["file"]))}


def _shortened(result: object) -> object:
    if isinstance(result, dict) and len(result) > MOST_ITEMS:
        return dict(islice(result.items(), MOST_ITEMS))
    return result[:MOST_ITEMS] if isinstance(result, list) else result


def serve(loaded: Loaded, channel: Channel, rules: list[str]) -> None:
    """The conversation has begun, and has had no turn."""
    trying = Trying(loaded, rules)
    begun = {"store": trying.first_store, "state": trying.direct.state, "now": trying.frozen_time}
    channel.send(begun | {"lacks_context": lacking(loaded)})
    trying.snapshots.take()
    while (asked := channel.receive()) is not None:
        try:
            channel.send(trying.answer(asked))
        except Problem as problem:
            channel.send({"problem": problem.to_json()})
