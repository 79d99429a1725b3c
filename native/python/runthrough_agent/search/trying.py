"""Answers a search: what is offered at a snapshot, and what a call made there does."""

import asyncio
import gc
import logging
import time
from contextlib import suppress
from itertools import islice

from .. import own_code
from ..channel import Channel, Message
from ..clock import seconds
from ..data.plain import shown
from ..loaded import Loaded
from ..problems import Problem, is_accident, summary
from .confines import Reaches, Waits
from .contexts import lacking
from .direct import Direct, Failed, Offered, Refused, direct_for
from .nearby import Nearby, WroteElsewhere
from .offers import Offers
from .planting import plantable
from .snapshots import Snapshots
from .verdicts import Verdicts
from .waiting import Interrupted, Waiter, interrupt

#: Of a result, so that a tool which lists a whole table does not slow the search.
MOST_ITEMS = 200


class Trying:
    def __init__(self, loaded: Loaded, rules: list[str]) -> None:
        self.loaded = loaded
        self.direct = direct_for(loaded.driver)
        self.direct.state = loaded.seen.state
        self.reaches = Reaches()
        self._wait_for = Waiter(loaded.driver.loop).wait_for
        self.offers = Offers(self.direct, self._wait_for, rules)
        self._stand_still()
        with suppress(Exception, Interrupted):  # The whole agent meets the same fault, and reports it.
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

    def _stand_still(self) -> None:
        self.frozen_time = time.time()
        self.loaded.clock.now = self.frozen_time
        Waits.skip()
        logging.disable()
        if self.loaded.router:
            self.loaded.router.before_request = lambda: interrupt("asks_model")

    def answer(self, asked: Message) -> Message:
        if "faults" in asked:
            return {"faults": [fault.to_json() for fault in plantable(self.loaded)]}
        self.loaded.clock.now = seconds(asked["now"]) or self.frozen_time
        self.snapshots.restore(self.known[asked["at"]])
        self.direct.state = asked["state"]
        offered = self.offers.at((asked["at"], asked["state"]))
        if "call" in asked:
            return self._call(offered[asked["call"]], asked)
        return {"offered": [self.offers.describe(own) for own in offered.values()]}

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
            earlier, later = (asked["at"], asked["state"]), (len(self.known) - 1, self.direct.state)
            keeps_offer = self.offers.carry_over(offered.tool.name, earlier, later)
            told |= {"at": later[0], "changes": after.changes, "keeps_offer": keeps_offer}
        return told | {"state": self.direct.state, "follows_ids": before.ids_drawn > 0}

    def _run(self, offered: Offered, arguments: Message) -> Message:
        try:
            return {"outcome": "returned", "result": shown(_shortened(self._wait_for(offered.run(arguments))))}
        except Interrupted as interruption:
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
