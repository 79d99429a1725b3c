"""Pydantic AI. Its states are agents, and an output function that runs another is an edge."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolApproved, ToolDenied
from pydantic_ai._output import ObjectOutputProcessor
from pydantic_ai.agent import WrapperAgent
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ToolFailed
from pydantic_ai.messages import ToolReturn
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.toolsets.function import FunctionToolset, FunctionToolsetTool

from .. import own_code
from ..driver import INSTRUCTIONS, Decision, Driver, look_up
from ..hooks import wrap
from ..outline import Outline, State, Tool
from ..problems import Problem
from ..reach import reachable
from ..stand_ins import StandInFailure

FRAMEWORK = {
    "name": "Pydantic AI",
    "package": "pydantic_ai",
    "distribution": "pydantic-ai-slim",
    "from": "2.82",
    "below": "3",
}

Original = Callable[..., Any]
AnyAgent = Agent[Any, Any]
#: The next agent to run takes the conversation over if it is `passed`. One that runs `aside` is off the path.
_FLOOR: ContextVar[Literal["passed", "held", "aside"]] = ContextVar("floor", default="aside")


class PydanticAi(Driver):
    def outline(self) -> Outline:
        outline = Outline()
        for agent in self._team():
            tools, is_complete = _tools(agent)
            outputs = _outputs(agent)
            nested = _nested(agent)
            others = [tool for inner in nested for tool in _tools(inner)[0] + _outputs(inner)] + outputs
            state = State(
                self._name(agent) or self.name,
                tools=[tool.name for tool in tools],
                other_calls=[tool.name for tool in others],
                next=[self._name(target) or "" for target in self._targets(agent)],
                followed_by=[outline.states[0].name] if outline.states else [],
                lists_all_tools=is_complete and all(_tools(inner)[1] for inner in nested),
            )
            # Rename and prefix wrappers decide the names only as a run begins.
            state.tools = state.tools if is_complete else [name for name in state.tools if name in _own_names(agent)]
            outline.states.append(state)
            outline.tools += tools + others
        return outline

    def _name(self, agent: AnyAgent) -> str | None:
        """As the framework does, it takes the name of an agent's variable if it was given none."""
        variables = (item for module in own_code.modules() for item in vars(module).items())
        return agent.name or next((name for name, value in variables if value is agent), None)

    def _team(self) -> list[AnyAgent]:
        first = self.agent
        while isinstance(first, WrapperAgent):
            first = first.wrapped
        if not isinstance(first, Agent):
            raise Problem(f"`{self.name}` is a `{type(self.agent).__name__}`, and not an `Agent`")
        team = [first]
        for agent in team:
            team += [target for target in self._targets(agent) if not any(target is known for known in team)]
        return team

    def _targets(self, agent: AnyAgent) -> list[AnyAgent]:
        return [target for target in _agents_in(agent.output_type) if self._name(target)]

    def warm_up(self) -> None:
        models = {
            "openai": "openai:gpt-4.1",
            "anthropic": "anthropic:claude-sonnet-4-5",
            "google": "google:gemini-2.5-flash",
        }
        for vendor, model in models.items():
            if f"pydantic_ai.models.{vendor}" in sys.modules:
                asyncio.run(Agent(model, name="warm-up", instructions=INSTRUCTIONS, tools=[look_up]).run("Hello."))

    def begin(self, start: str | None) -> None:
        self.first = next((agent for agent in self._team()[1:] if self._name(agent) == start), self.agent)
        self.history: list[Any] = []
        self.waiting: list[str] = []
        self.decided: dict[str, Any] = {}

    def hear(self, text: str | None) -> object:
        self.seen.pass_over()
        return self._run(text)

    def resume(self, decisions: list[Decision]) -> object:
        self.decided |= {decision.id: decision for decision in decisions}
        # The framework goes on only when every call has its answer.
        if not all(id in self.decided for id in self.waiting):
            return None
        results = DeferredToolResults()
        for id in self.waiting:
            decision = self.decided[id]
            call = self.seen.decided(id, decision.approved, decision.arguments)
            results.approvals[id] = (
                ToolApproved(override_args=decision.arguments) if decision.approved else ToolDenied()
            )
            if not decision.approved:
                self.seen.stopped(call, None)
        return self._run(None, deferred_tool_results=results)

    def _run(self, text: str | None, **options: Any) -> object:
        async def run() -> Any:
            _FLOOR.set("passed")
            with ToolManager.parallel_execution_mode("sequential"):
                return await self.first.run(text, message_history=self.history, deps=self.context, **options)

        self.is_first_agent = True
        result = self.wait_for(run())
        self.history, self.waiting, self.decided = result.all_messages(), [], {}
        if not isinstance(result.output, DeferredToolRequests):
            return result.output
        for part in result.output.calls:
            raise Problem(f"`{part.tool_name}` gets its result from outside the agent", detail="give it a stand-in")
        for part in result.output.approvals:
            self.seen.awaiting(self.seen.call(part.tool_call_id, part.tool_name, part.args or {}))
            self.waiting.append(part.tool_call_id)
        return None

    def watch(self) -> None:
        self.seen.pauses = (ApprovalRequired, CallDeferred)
        self._watch_calls()
        self._watch_moves()

    def _watch_calls(self) -> None:
        seen = self.seen

        async def run(part: Any, tool: Callable[[], Any]) -> Any:
            try:
                return await seen.run_async(
                    seen.call(part.tool_call_id, part.tool_name, part.args or {}), tool, _result
                )
            except StandInFailure as failure:
                raise ToolFailed(str(failure)) from None

        @wrap(ToolManager, "execute_tool_call")
        async def handle(original: Original, manager: Any, validated: Any, **options: Any) -> Any:
            part = validated.call
            with seen.handling(part.tool_call_id, part.tool_name, part.args or {}) as call:
                if validated.tool and not validated.args_valid:
                    seen.invalid(call, str(validated.validation_error))
                result = await original(manager, validated, **options)
                seen.stopped(call, result)
                return result

        @wrap(ToolManager, "_raw_execute")
        async def run_other(original: Original, manager: Any, validated: Any, **options: Any) -> Any:
            tool = validated.tool
            while hasattr(tool, "source_tool"):
                tool = tool.source_tool
            if isinstance(tool, FunctionToolsetTool):
                return await original(manager, validated, **options)
            return await run(validated.call, lambda: original(manager, validated, **options))

        @wrap(FunctionToolset, "call_tool")
        async def run_function(original: Original, toolset: Any, name: str, args: Any, context: Any, tool: Any) -> Any:
            async def call_func(*given: Any) -> Any:
                return await run(context._tool_call, lambda: tool.call_func(*given))

            return await original(toolset, name, args, context, replace(tool, call_func=call_func))

    def _watch_moves(self) -> None:
        seen = self.seen

        @wrap(ObjectOutputProcessor, "call")
        async def output(original: Original, processor: Any, value: Any, **options: Any) -> Any:
            if processor._function_schema is None:
                return await original(processor, value, **options)
            token = _FLOOR.set("passed" if _FLOOR.get() == "held" else "aside")
            try:
                part = options["run_context"]._tool_call
                if part is None:
                    return await original(processor, value, **options)
                with seen.handling(part.tool_call_id, part.tool_name, part.args or {}) as call:
                    return await seen.run_async(call, lambda: original(processor, value, **options))
            finally:
                _FLOOR.reset(token)

        @wrap(Agent, "iter")
        @asynccontextmanager
        async def iterate(original: Original, agent: AnyAgent, *args: Any, **options: Any) -> AsyncIterator[Any]:
            has_floor = _FLOOR.get() == "passed"
            if has_floor:
                name = self._name(agent) or (self.name if self.is_first_agent else None)
                if name and not (self.is_first_agent and name == seen.state):
                    seen.entered(name)
                self.is_first_agent = False
            token = _FLOOR.set("held" if has_floor else "aside")
            try:
                async with original(agent, *args, **options) as run:
                    yield run
            finally:
                _FLOOR.reset(token)


def _result(returned: Any) -> object:
    return returned.return_value if isinstance(returned, ToolReturn) else returned


def _agents_in(code: object) -> list[AnyAgent]:
    def parts(value: object) -> list[object] | None:
        if isinstance(value, Agent):
            return []
        is_marker = type(value).__module__ == "pydantic_ai.output"
        return list(vars(value).values()) if is_marker else None

    return [value for value in reachable(code, parts) if isinstance(value, Agent)]


def _own_names(agent: AnyAgent) -> list[str]:
    return [name for toolset in agent.toolsets if isinstance(toolset, FunctionToolset) for name in toolset.tools]


def _tools(agent: AnyAgent) -> tuple[list[Tool], bool]:
    """And whether these are all, under these names."""
    leaves: list[Any] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    tools = [tool for leaf in leaves if isinstance(leaf, FunctionToolset) for tool in leaf.tools.values()]
    described = [
        Tool(tool.name, tool.description or "", tool.function_schema.json_schema, tool.function) for tool in tools
    ]
    return described, all(isinstance(toolset, FunctionToolset) for toolset in agent.toolsets)


def _outputs(agent: AnyAgent) -> list[Tool]:
    toolset = agent._output_toolset
    definitions = toolset._tool_defs if toolset else []
    return [Tool(tool.name, tool.description or "", tool.parameters_json_schema) for tool in definitions]


def _nested(outer: AnyAgent) -> list[AnyAgent]:
    """The agents that its tools run, at any depth."""
    found = [outer]
    for agent in found:
        code = [tool.function for tool in _tools(agent)[0]] + ([] if agent is outer else [agent.output_type])
        found += [inner for inner in _agents_in(code) if not any(inner is known for known in found)]
    return found[1:]
