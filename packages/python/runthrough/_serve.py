"""The agent's end of the line protocol."""

import asyncio
import dataclasses
import datetime
import decimal
import functools
import inspect
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, BinaryIO

#: The reply alone, or a mapping with `reply` and any other field of an answer, such as `store` or `awaiting`.
Answer = str | Mapping[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Turn:
    #: None in a turn in which the agent speaks first, or a person decides.
    user: str | None
    #: The decisions on calls that wait: each `id` and `approved`, with `arguments` if they were edited.
    approvals: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    session: str
    #: The scenario's clock, if it has one.
    now: str | None
    #: The store and the state in which the scenario starts.
    store: Any
    start: str | None
    #: The session's `{"role", "content"}` messages, with this turn's last.
    messages: list[dict[str, str]]
    #: Yours to fill. It is the same in each turn of a session, and empty in the next session.
    state: dict[str, Any]


def serve(agent: Callable[[Turn], Answer | Awaitable[Answer]]) -> None:
    """Calls `agent` for each turn, until Runthrough has no more. An exception ends the process, and so the run."""
    turns, answers = _take_pipes()
    # An async client must stay on the loop on which it was first used.
    loop = asyncio.new_event_loop()
    first: dict[str, Any] = {}
    messages: list[dict[str, str]] = []
    state: dict[str, Any] = {}
    for line in turns:
        sent = json.loads(line)
        if sent["session"] != first.get("session"):
            first, messages, state = sent, [], {}
        if sent.get("user") is not None:
            messages.append({"role": "user", "content": sent["user"]})
        turn = Turn(
            user=sent.get("user"),
            approvals=sent.get("approvals", []),
            session=sent["session"],
            now=sent.get("now"),
            store=first.get("store"),
            start=first.get("start"),
            messages=list(messages),
            state=state,
        )
        given = agent(turn)
        answer = _fields(loop.run_until_complete(given) if inspect.isawaitable(given) else given)
        messages.append({"role": "assistant", "content": answer.get("reply", "")})
        answers.write(json.dumps(answer, default=_plain).encode() + b"\n")
        answers.flush()


def _fields(answer: object) -> dict[str, Any]:
    if isinstance(answer, str):
        return {"reply": answer}
    if isinstance(answer, Mapping):
        return dict(answer)
    raise TypeError(f"the function given to `serve` must return text or a dict, and returned {type(answer).__name__}")


def _plain(value: Any) -> object:
    """What JSON lacks, and business data often has."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(f"the answer holds a {type(value).__name__}, which is not JSON")


@functools.cache
def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """From here on, what any library or child process prints goes to standard error, and none can read a turn."""
    turns, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return turns, answers


# An agent's modules may print as they are imported, long before `serve` is called.
if os.environ.pop("RUNTHROUGH_AGENT", None):
    _take_pipes()
