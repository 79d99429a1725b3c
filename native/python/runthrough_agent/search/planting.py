"""The faults that `mutate` plants in the running agent."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ..hooks import wrap
from ..loaded import Loaded
from ..stand_ins import StandInFailure
from ..witness import Call
from .direct import Plantable, direct_for
from .snapshots import Snapshots


def plantable(loaded: Loaded) -> list[Plantable]:
    faults = direct_for(loaded.driver).plantable()
    for tool in dict.fromkeys(name for state in loaded.outline.states for name in state.tools):
        faults.append(Plantable("tool_failing", [tool], partial(_make_fail, loaded, tool)))
        faults.append(Plantable("write_dropped", [tool], partial(_lose_writes, loaded, tool)))
    return faults


def plant(loaded: Loaded, kind: str, names: list[str]) -> None:
    for fault in plantable(loaded):
        if (fault.kind, fault.names) == (kind, names):
            fault.plant()


def _make_fail(loaded: Loaded, tool: str) -> None:
    loaded.seen.stand_ins = [*loaded.seen.stand_ins, tool]

    @wrap(loaded.seen, "_stand_in")
    def answer(original: Callable[[Call], Any], call: Call) -> Any:
        if call.name == tool:
            raise StandInFailure("the service is not available")
        return original(call)


def _lose_writes(loaded: Loaded, name: str) -> None:
    def undo(snapshots: Snapshots) -> None:
        before = snapshots.current
        snapshots.take()
        snapshots.restore(before)

    @wrap(loaded.seen, "run")
    def run(original: Callable[..., Any], call: Call, tool: Callable[[], Any], *more: Any) -> Any:
        def forgetful() -> Any:
            snapshots, result = Snapshots(loaded), tool()
            undo(snapshots)
            return result

        return original(call, forgetful if call.name == name else tool, *more)

    @wrap(loaded.seen, "run_async")
    def run_async(original: Callable[..., Any], call: Call, tool: Callable[[], Awaitable[Any]], *more: Any) -> Any:
        async def forgetful() -> Any:
            snapshots, result = Snapshots(loaded), await tool()
            undo(snapshots)
            return result

        return original(call, forgetful if call.name == name else tool, *more)
