"""What a framework's driver does, and which one fits an object."""

import ast
import asyncio
import importlib
import importlib.metadata
import re
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from . import own_code
from .hooks import UnknownHook
from .outline import Outline
from .problems import Problem, summary
from .references import interpreter
from .witness import Witness

Result = TypeVar("Result")
#: For the warm-up. An answer repeats them, and a client builds much to read that.
INSTRUCTIONS = "Look things up."
OTHER_AGENTS = "for any other agent, give a `command` that calls `runthrough.serve`"


@dataclass
class Decision:
    """A person's answer to a call that waits."""

    id: str
    approved: bool
    #: If they were edited.
    arguments: dict[str, Any] | None = None


class Driver(ABC):
    """One conversation with an agent. It raises a `Problem` if it is made for an object that it cannot drive."""

    def __init__(self, agent: Any, name: str, seen: Witness) -> None:
        self.agent = agent
        #: That of the agent's variable.
        self.name = name
        self.seen = seen
        #: What the pack's `context` made, or None. It is watched, so it is kept up to date.
        self.context: Any = None

    @abstractmethod
    def outline(self) -> Outline:
        """It runs none of the agent's code."""

    @abstractmethod
    def warm_up(self) -> None:
        """Has an agent of the driver's own take a turn, so that what the framework loads lazily is there to be forked.

        Its model calls `look_up` with a `key`, and then answers.
        """

    @abstractmethod
    def watch(self) -> None:
        """Sets the hooks that tell `self.seen` what happens."""

    @abstractmethod
    def begin(self, start: str | None) -> None:
        """Opens the conversation, in this state if one is given."""

    @abstractmethod
    def hear(self, text: str | None) -> object:
        """Plays a turn, and returns the reply: text, a structured answer or None."""

    @abstractmethod
    def resume(self, decisions: list[Decision]) -> object:
        """Goes on from where calls wait, and returns the reply."""

    @cached_property
    def loop(self) -> asyncio.AbstractEventLoop:
        """One for the whole conversation, as clients and locks belong to the loop that first used them."""
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        return loop

    def wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        return self.loop.run_until_complete(work)


def look_up(key: str) -> dict[str, str]:
    """Look up a key."""
    return {"key": key}


def choose(agent: object, reference: str, seen: Witness) -> Driver:
    files = sorted(Path(__file__).with_name("frameworks").glob("[!_]*.py"))
    frameworks = {file.stem: _header(file) for file in files}
    modules = [f"{kind.__module__}." for kind in type(agent).__mro__ if not own_code.has_class(kind)]
    for file, framework in frameworks.items():
        if any(module.startswith(f"{framework['package']}.") for module in modules):
            return _start(file, framework, agent, reference, seen)
    names = ", ".join(framework["name"] for framework in frameworks.values())
    is_factory = callable(agent) and hasattr(agent, "__code__")
    advice = "if it makes the agent, name a variable that holds its result; " if is_factory else ""
    raise Problem(
        f"`{reference}` is a `{type(agent).__name__}`, which is no agent of a known framework ({names})",
        detail=advice + OTHER_AGENTS,
    )


def _header(file: Path) -> dict[str, str]:
    """Read and not imported, as a driver imports its framework."""
    written = re.search(r"^FRAMEWORK = (\{.*?\})", file.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    assert written, f"{file.name} has no FRAMEWORK"
    header: dict[str, str] = ast.literal_eval(written[1])
    return header


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _start(file: str, framework: dict[str, str], agent: object, reference: str, seen: Witness) -> Driver:
    distribution = framework["distribution"]
    version = next((found.version for found in importlib.metadata.distributions(name=distribution)), "of no version")

    def unknown(reason: str) -> Problem:
        known = f"{distribution}>={framework['from']},<{framework['below']}"
        return Problem(
            f"the hooks of {distribution} {version} are not known{reason}",
            detail=f"Runthrough knows `{known}`; {OTHER_AGENTS}\n{interpreter()}",
        )

    if not _numbers(framework["from"]) <= _numbers(version) < _numbers(framework["below"]):
        raise unknown("")
    try:
        module = importlib.import_module(f"{__package__}.frameworks.{file}")
        (kind,) = (kind for kind in Driver.__subclasses__() if kind.__module__ == module.__name__)
        driver: Driver = module.__dict__[kind.__name__](agent, reference.partition(":")[2], seen)
        driver.watch()
    except (ImportError, UnknownHook) as error:
        raise unknown(f" ({summary(error)})") from None
    return driver
