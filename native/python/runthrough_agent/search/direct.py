"""What a framework must give for its tools to be called with no model."""

import importlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..driver import Driver
from ..hooks import around
from ..outline import Tool

_HOOKS = [code for code in around.__code__.co_consts if inspect.iscode(code)]


@dataclass
class Offered:
    tool: Tool
    #: Makes a call. It raises `Refused` if the framework would not let it reach the tool.
    run: Callable[[dict[str, Any]], Awaitable[object]]
    #: The calls by which a model gets to the nested agent that has it.
    via: list[str] = field(default_factory=list)
    is_handoff: bool = False
    is_marked_read_only: bool = False
    #: A callback of the agent's sees a call before the framework has checked its arguments.
    is_unchecked: bool = False
    #: Whether the framework tells the model of this exception, so that the run goes on.
    handles: Callable[[BaseException], bool] = lambda _: False


@dataclass
class Plantable:
    """A fault that `mutate` can plant."""

    kind: str
    #: They say where: a state, and a tool, a guardrail or other states.
    names: list[str]
    plant: Callable[[], object]
    #: It takes away a hook, of whose work a run shows nothing.
    is_unseen: bool = False

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "names": self.names, "is_unseen": self.is_unseen}


class Refused(Exception):
    """The arguments are not valid, or a guardrail or a callback stopped the call."""


class Failed(Exception):
    """The tool ran, and the framework marks what it gave as an error."""


class Direct(ABC):
    def __init__(self, driver: Any) -> None:
        self.driver = driver
        #: A call that hands over sets it.
        self.state = ""

    async def enter(self) -> None:
        """Does what the framework does before an agent's first request."""

    @abstractmethod
    async def offered(self) -> list[Offered]:
        """In `self.state`, with the data as it is."""

    @abstractmethod
    def plantable(self) -> list[Plantable]:
        """Those that change the framework's own objects."""


def handoff_faults(
    source: str, target: str, states: list[str], remove: Callable[[], object], redirect: Callable[[str], object]
) -> list[Plantable]:
    """The handoff is gone, or leads to the first of the other states."""
    others = [state for state in states if state not in (source, target)][:1]
    astray = [Plantable("edge_redirected", [source, target, other], partial(redirect, other)) for other in others]
    return [Plantable("edge_removed", [source, target], remove), *astray]


def hook_removed(state: str, name: str, remove: Callable[[], object]) -> Plantable:
    return Plantable("guardrail_removed", [state, name], remove, is_unseen=True)


def drop(holder: object, key: str, item: object) -> None:
    setattr(holder, key, [other for other in getattr(holder, key) if other is not item])


def direct_for(driver: Driver) -> Direct:
    module = importlib.import_module(f"{__package__}.frameworks.{type(driver).__module__.rpartition('.')[2]}")
    (kind,) = (kind for kind in Direct.__subclasses__() if kind.__module__ == module.__name__)
    direct: Direct = getattr(module, kind.__name__)(driver)
    return direct


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def unhooked(function: Any) -> Any:
    """Without the driver's hook, which reports to a conversation."""
    return function.__wrapped__ if getattr(function, "__code__", None) in _HOOKS else function
