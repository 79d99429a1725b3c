"""The agent, imported, in a process that is ready to watch it."""

import dataclasses
import importlib
import os
import random
import re
import sys
from pathlib import Path

from . import own_code
from .channel import Message
from .clock import Clock
from .data.databases import Databases
from .data.found import Found
from .data.sources import Database, Named, Source
from .data.watched import Watched
from .driver import choose
from .ids import Ids
from .problems import Problem, summary, trace
from .references import resolve
from .routing import Router
from .witness import Witness

#: These keep traces from being uploaded and Google's client from signing in. An agent's `.env` must not undo them.
SWITCH = re.compile("TRACING|GOOGLE_GENAI_USE_")


class Loaded:
    def __init__(self, setup: Message, now: float | None) -> None:
        self.setup = setup
        sys.path[:0] = map(os.path.normpath, setup["path"])
        sys.argv = [setup["python"]]
        # What the agent's modules take from these as they load must be ours already.
        self.clock = Clock(now)
        self.ids = Ids()
        self.databases = Databases(Path(setup["scratch"]))
        self.router = Router() if setup["serves_model"] else None
        random.seed(0)

        switches = {name: value for name, value in os.environ.items() if SWITCH.search(name)} if self.router else {}
        agent = resolve(setup["python"], "python")
        os.environ.update(switches)
        own_code.claim(importlib.import_module(setup["python"].partition(":")[0].partition(".")[0]))
        self.make_context = resolve(setup["context"], "context") if setup["context"] else None
        if setup["context"] and not callable(self.make_context):
            detail = "name a function with no arguments that makes one, so that each run gets its own"
            raise Problem(f"`{setup['context']}` is not a function", key="context", detail=detail)
        self.seen = Witness()
        self.driver = choose(agent, setup["python"], self.seen)
        self.outline = self.driver.outline()
        self.source = self._source()
        self.databases.end_import()
        if "play" not in setup and not isinstance(self.source, Found):
            # A store that cannot be read is refused once, as the pack loads.
            Watched(self.source).changes()

    def _source(self) -> Source:
        if self.setup["store"]:
            return Named(self.setup["store"])
        if self.setup["database"]:
            return Database(Path(self.setup["database"]), self.databases)
        return Found([tool.function for tool in self.outline.tools], lambda: self.driver.context, self.databases)

    def new_context(self) -> object:
        try:
            return self.make_context() if self.make_context else None
        except Exception as error:
            message = f"`{self.setup['context']}` failed: {summary(error)}"
            raise Problem(message, key="context", detail=trace(error)) from None

    def describe(self) -> Message:
        return {
            "states": [dataclasses.asdict(state) for state in self.outline.states],
            "tools": [tool.to_json() for tool in self.outline.tools],
            "guardrails": self.outline.guardrails,
        }
