"""One run: a line that begins it, and then a line for each turn."""

import json
import os

from .channel import Channel, Message
from .clock import seconds
from .data.plain import shown
from .data.watched import Watched
from .driver import Decision
from .loaded import Loaded
from .problems import Problem, summary, trace
from .rules import Rules
from .search import planting, trying

#: The exceptions by which a framework ends a run that goes on too long.
LIMITS = ("MaxTurnsExceeded", "GraphRecursionError", "UsageLimitExceeded", "LlmCallsLimitExceededError")


def play(loaded: Loaded, channel: Channel, place: Message, line: Message | None) -> None:
    """`place` has the run's own `endpoint` and `scratch` folder. `line` is its first."""
    os.environ["RUNTHROUGH_SCRATCH"] = place["scratch"]
    if loaded.router:
        loaded.router.serve_from(place["endpoint"])
        loaded.router.before_request = loaded.seen.catch_up
    while line is not None:
        loaded.clock.now = seconds(line["now"])
        try:
            if "search" in line:
                _begin(loaded, line["search"])
                return trying.serve(loaded, channel, line["search"]["rules"])
            answer = _begin(loaded, line["begin"]) if "begin" in line else _turn(loaded, channel, line)
            if line.get("plant"):
                planting.plant(loaded, *line["plant"])
            channel.send(answer)
        except Problem as problem:
            channel.send({"problem": problem.to_json()})
        line = channel.receive()


def _begin(loaded: Loaded, begin: Message) -> Message:
    seen, driver = loaded.seen, loaded.driver
    seen.state = begin["start"] or loaded.outline.states[0].name
    seen.rules = Rules(begin["rules"])
    seen.stand_ins = begin["stand_ins"]
    loaded.ids.are_repeatable = begin["repeatable_ids"]
    driver.context = loaded.new_context()
    driver.begin(begin["start"])
    seen.data = Watched(loaded.source)
    seen.data.seed(begin["store"])
    seen.data.changes()
    return {"store": seen.data.now}


def _turn(loaded: Loaded, channel: Channel, turn: Message) -> Message:
    seen, driver = loaded.seen, loaded.driver
    seen.channel = channel
    answer: Message = {"reply": ""}
    try:
        if turn.get("approvals"):
            reply = driver.resume([Decision(**decision) for decision in turn["approvals"]])
        else:
            reply = driver.hear(turn["user"])
        answer["reply"] = (
            reply if isinstance(reply, str) else "" if reply is None else json.dumps(shown(reply), ensure_ascii=False)
        )
    except Problem as problem:
        seen.problem = seen.problem or problem
    except BaseException as error:
        answer["crash"] = {"message": summary(error), "detail": trace(error), "is_limit": _is_limit(error)}
    answer["saw"] = seen.take()
    loaded.databases.check()
    if loaded.router and loaded.router.stopped:
        detail = "requests through httpx, requests, aiohttp and urllib go to the run's own endpoint"
        raise Problem(f"its client for {loaded.router.stopped} cannot be redirected, so it was stopped", detail=detail)
    if seen.problem:
        raise seen.problem
    return answer


def _is_limit(error: BaseException) -> bool:
    name = type(error).__name__
    return name in LIMITS or (name == "UnexpectedModelBehavior" and "retries" in str(error))
