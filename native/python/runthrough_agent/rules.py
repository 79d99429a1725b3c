"""A pack's rules that are Python functions."""

import asyncio
import copy
import inspect
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from .channel import Message
from .problems import Problem, summary, trace
from .references import resolve


class Step:
    """What a rule is told of a call. It gets copies, so it cannot change what is reported."""

    def __init__(self, tool: str, args: Any, result: Any, store: Message, before: Message) -> None:
        self.tool = tool
        self._args = args
        self._result = result
        self._store = store
        self._before = before

    @cached_property
    def args(self) -> Any:
        return copy.deepcopy(self._args)

    @cached_property
    def result(self) -> Any:
        return copy.deepcopy(self._result)

    @cached_property
    def store(self) -> Message:
        return copy.deepcopy(self._store)

    @cached_property
    def before(self) -> Message:
        return copy.deepcopy(self._before)


class Rules:
    def __init__(self, references: list[str]) -> None:
        self.rules = {reference: load(reference) for reference in references}

    def check(self, tool: str, args: Any, result: Any, store: Message, before: Message) -> dict[str, Message]:
        return {name: _verdict(rule, Step(tool, args, result, store, before)) for name, rule in self.rules.items()}


def load(reference: str) -> Callable[[Step], Any]:
    rule = resolve(reference, "python")
    if not callable(rule) or inspect.isclass(rule):
        raise Problem(f"`{reference}` is not a function")
    signature = inspect.signature(rule)
    if not signature.parameters:
        return lambda _: rule()
    try:
        signature.bind(None)
    except TypeError:
        raise Problem(f"`{reference}` must take no argument, or one", detail=f"it takes {signature}") from None
    return lambda step: rule(step)


def _verdict(rule: Callable[[Step], Any], step: Step) -> Message:
    try:
        answer = rule(step)
        if inspect.iscoroutine(answer):
            # This thread's loop is busy with the call.
            with ThreadPoolExecutor() as thread:
                answer = thread.submit(asyncio.run, answer).result()
    except AssertionError as error:
        return {
            "verdict": "broken",
            "reason": str(error) or f"`{traceback.extract_tb(error.__traceback__)[-1].line}` failed",
        }
    except (Exception, SystemExit) as error:
        return {"verdict": "raised", "reason": summary(error), "detail": trace(error)}
    if answer is None or answer is True or (isinstance(answer, str) and not answer):
        return {"verdict": "held"}
    if answer is False or isinstance(answer, str):
        return {"verdict": "broken", "reason": answer or "it returned False"}
    reason = f"it returned a `{type(answer).__name__}`"
    return {"verdict": "raised", "reason": reason, "detail": "a rule returns True or None, or else False or a text"}
