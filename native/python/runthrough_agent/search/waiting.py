"""Runs a piece of the agent's code to its end, and gives it up if it hangs."""

import asyncio
import signal
import sys
from collections.abc import Awaitable
from io import StringIO
from typing import Any, NoReturn

#: A call that works or waits for longer is given up.
WORKING_SECONDS, WAITING_SECONDS = 5, 25


class Interrupted(BaseException):
    """No `except Exception` of the agent's stops it. It holds the call's outcome."""


def interrupt(outcome: str) -> NoReturn:
    raise Interrupted(outcome)


def _set_alarms(is_on: bool) -> None:
    """Windows has none, so there a call that hangs ends the search at the agent's `timeout`."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, WORKING_SECONDS * is_on)
        signal.alarm(WAITING_SECONDS * is_on)


class Waiter:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        if sys.platform != "win32":
            for alarm in (signal.SIGALRM, signal.SIGPROF):
                signal.signal(alarm, lambda *_: interrupt("hangs"))

    def wait_for(self, work: Awaitable[Any]) -> Any:
        """What it prints is dropped."""
        streams = sys.stdout, sys.stderr
        sys.stdout = sys.stderr = StringIO()
        _set_alarms(True)
        try:
            return self.loop.run_until_complete(work)
        except Interrupted:
            for task in asyncio.all_tasks(self.loop):
                task.cancel()
            raise
        finally:
            _set_alarms(False)
            sys.stdout, sys.stderr = streams
