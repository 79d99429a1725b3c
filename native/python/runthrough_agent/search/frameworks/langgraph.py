"""Direct calls for LangGraph. A graph moves by itself, so the tools of all its nodes are tried, in any order."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.channels import BinaryOperatorAggregate
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.pregel import _loop
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from ...frameworks.langgraph import NOT_DATA, _describe, _is_middleware, _parts, _result
from ...hooks import wrap
from ...reach import reachable
from ...witness import Failure
from ..direct import Direct, Failed, Offered, Plantable, Refused, handoff_faults, hook_removed, settled

#: How the names of the nodes end in which middleware looks at the conversation.
GUARDS = (".before_agent", ".before_model", ".after_model", ".after_agent")


class _Approvals:
    """In the place of a run's scratchpad, from which `interrupt()` takes a person's answers."""

    def __init__(self) -> None:
        self.resume = [True]

    def interrupt_counter(self) -> int:
        return 0


class LangGraph(Direct):
    def _held(self) -> list[tuple[str, Any]]:
        nodes = self.driver.agent.builder.nodes
        return [(name, part) for name, node in nodes.items() for part in reachable(node.runnable, _parts)]

    async def offered(self) -> list[Offered]:
        if not hasattr(self, "_offered"):
            tools = {part.name: part for _, part in self._held() if isinstance(part, BaseTool)}
            self._offered = [self._offer(tool) for tool in tools.values()]
        return self._offered

    def _offer(self, tool: BaseTool) -> Offered:
        def handles(error: BaseException) -> bool:
            return isinstance(error, ToolException) and bool(tool.handle_tool_error)

        function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
        function = function or (tool._run if type(tool)._arun is BaseTool._arun else tool._arun)
        parameters = inspect.signature(function).parameters.values()
        configs = [own.name for own in parameters if "RunnableConfig" in str(own.annotation)]
        call = partial(self._call, ToolNode([tool]), tool, function, configs)
        is_marked = bool((tool.metadata or {}).get("readOnlyHint"))
        return Offered(_describe(tool), call, is_marked_read_only=is_marked, handles=handles)

    async def _call(
        self,
        node: ToolNode,
        tool: BaseTool,
        function: Callable[..., Any],
        configs: list[str],
        arguments: dict[str, Any],
    ) -> object:
        driver = self.driver
        context, store = driver.context if driver.is_runtime_context else None, driver.agent.store
        state = {"messages": [], **({} if driver.is_runtime_context else driver.context)}
        of_run = {"__pregel_scratchpad": _Approvals(), "__pregel_runtime": Runtime(context=context, store=store)}
        config: Any = {"configurable": {"thread_id": "runthrough", "__pregel_send": list, **of_run}}
        runtime: Any = ToolRuntime(
            state=state, tool_call_id="call", config=config, context=context, store=store, stream_writer=lambda _: None
        )
        asked: Any = {"name": tool.name, "args": dict(arguments), "id": "call", "type": "tool_call"}
        given = node._inject_tool_args(asked, runtime)["args"]
        try:
            args, options = tool._to_args_and_kwargs(given, "call")
        except ValueError as error:
            raise Refused from error
        var_child_runnable_config.set(config)
        returned = await settled(function(*args, **options, **dict.fromkeys(configs, config)))
        if isinstance(returned, Command) and isinstance(returned.update, dict) and not driver.is_runtime_context:
            self._update(returned.update)
        result = _result(returned[0] if tool.response_format == "content_and_artifact" else returned)
        if isinstance(result, Failure):
            raise Failed(result.reason)
        return result

    def _update(self, update: dict[str, Any]) -> None:
        state, channels = self.driver.context, self.driver.agent.channels
        for key in update.keys() & channels.keys() - set(NOT_DATA):
            is_reduced = key in state and isinstance(channels[key], BinaryOperatorAggregate)
            state[key] = channels[key].operator(state[key], update[key]) if is_reduced else update[key]

    def plantable(self) -> list[Plantable]:
        faults = self._handoff_faults() + self._guard_faults()
        for state, part in self._held():
            for name in part.tools_by_name if isinstance(part, ToolNode) else []:
                faults.append(Plantable("tool_dropped", [state, name], partial(part.tools_by_name.pop, name, None)))
            for name in getattr(part, "interrupt_on", []) if _is_middleware(part) else []:
                faults.append(Plantable("approval_removed", [state, name], partial(part.interrupt_on.pop, name, None)))
        graph = self.driver.agent
        for state in graph.interrupt_before_nodes if isinstance(graph.interrupt_before_nodes, list) else []:
            faults.append(Plantable("approval_removed", [state], partial(graph.interrupt_before_nodes.remove, state)))
        return faults

    def _handoff_faults(self) -> list[Plantable]:
        states = [state for state in self.driver.outline().states if state.name != START]
        names, faults = [state.name for state in states], []
        for state in states:
            for target in dict.fromkeys(state.next):
                redirect = partial(self._redirect, state.name, target)
                faults += handoff_faults(state.name, target, names, partial(redirect, None), redirect)
        return faults

    def _redirect(self, source: str, target: str, other: str | None) -> None:
        """An edge, a router and a `Command` all end as a write that wakes the next node."""
        top_level = self.driver.agent.trigger_to_nodes

        def instead(channel: str, value: Any) -> list[tuple[str, Any]]:
            if channel == f"branch:to:{target}":
                return [(f"branch:to:{other}", value)] if other else []
            if isinstance(value, Send) and value.node == target:
                return [(channel, Send(other, value.arg))] if other else []
            return [(channel, value)]

        @wrap(_loop, "apply_writes")
        def lead_astray(original: Any, checkpoint: Any, channels: Any, tasks: Any, versions: Any, woken: Any) -> Any:
            for task in (task for task in tasks if task.name == source and woken == top_level):
                writes = [own for write in task.writes for own in instead(*write)]
                task.writes.clear()
                task.writes.extend(writes)
            return original(checkpoint, channels, tasks, versions, woken)

    def _guard_faults(self) -> list[Plantable]:
        nodes, faults = [(name, name, node) for name, node in self.driver.agent.nodes.items()], []
        for state, part in self._held():
            nodes += [(state, *node) for node in part.nodes.items()] if isinstance(part, CompiledStateGraph) else []
            if isinstance(part, ToolNode) and (part._wrap_tool_call or part._awrap_tool_call):
                unwrap = partial(vars(part).update, _wrap_tool_call=None, _awrap_tool_call=None)
                faults.append(hook_removed(state, "wrap_tool_call", unwrap))
        for state, name, node in nodes:
            if name.endswith(GUARDS) and not name.startswith("HumanInTheLoop"):
                faults.append(hook_removed(state, name, partial(_do_nothing_in, node)))
        return faults


def _do_nothing_in(node: Any) -> None:
    node.bound = RunnableLambda(lambda _: None)
    # It keeps what it has built from that.
    vars(node).pop("node", None)
