"""Google's Agent Development Kit. Its states are agents, or the nodes of a `Workflow`."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.agents._agent_router import is_transferable_across_agent_tree
from google.adk.apps import App
from google.adk.events import Event
from google.adk.flows.llm_flows.extensions._agent_transfer import _get_transfer_targets
from google.adk.flows.llm_flows.tools import _caller
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import BaseNode, Workflow
from google.genai import types

from ..driver import INSTRUCTIONS, Decision, Driver, look_up
from ..hooks import wrap
from ..outline import Outline, State, Tool
from ..problems import Problem
from ..stand_ins import StandInFailure
from ..witness import Paused

FRAMEWORK = {"name": "Google ADK", "package": "google.adk", "distribution": "google-adk", "from": "2.17", "below": "3"}

Original = Callable[..., Any]
TRANSFER, CONFIRMATION, START, USER = "transfer_to_agent", "adk_request_confirmation", "__START__", "user"
#: Held while a call is handled. A call's own nested agents get another.
_TURN_TO_CALL: ContextVar[asyncio.Lock | None] = ContextVar("turn_to_call", default=None)
_IS_IN_CALL = ContextVar("is_in_call", default=False)


class Adk(Driver):
    @property
    def root(self) -> Any:
        return self.agent.root_agent if isinstance(self.agent, App) else self.agent

    def outline(self) -> Outline:
        if not isinstance(self.root, BaseAgent | Workflow):
            raise Problem(
                f"`{self.name}` is a `{type(self.agent).__name__}`, and not an agent, a `Workflow` or an `App`"
            )
        outline = Outline()
        nodes = _tree(self.root)
        for node in nodes:
            tools, is_complete = _tools(node)
            nested = _nested(node)
            others = [tool for inner in nested for tool in _tools(inner)[0]]
            others += [tool for inner in [node, *nested] for tool in _built_in(inner)]
            state = State(node.name, [tool.name for tool in tools], [tool.name for tool in others])
            state.next = [target.name for target in _get_transfer_targets(node)] if isinstance(node, LlmAgent) else []
            state.lists_all_tools = is_complete and all(_tools(inner)[1] for inner in nested)
            keeps_the_floor = isinstance(self.root, LlmAgent) and is_transferable_across_agent_tree(node)
            if node is not self.root and not keeps_the_floor:
                state.followed_by.append(self.root.name)
            outline.states.append(state)
            outline.tools += tools + others
        states = {state.name: state for state in outline.states}
        for node in nodes:
            _join_children(node, states)
        self.names = set(states)
        return outline

    def warm_up(self) -> None:
        agent = LlmAgent(name="warm_up", model="gemini-2.5-flash", instruction=INSTRUCTIONS, tools=[look_up])

        async def talk() -> None:
            runner = InMemoryRunner(agent)
            session = await runner.session_service.create_session(app_name=runner.app_name, user_id=USER)
            async for _ in runner.run_async(
                user_id=USER, session_id=session.id, new_message=types.UserContent("Hello.")
            ):
                pass

        asyncio.run(talk())

    def begin(self, start: str | None) -> None:
        if self.context is not None and not isinstance(self.context, dict):
            raise Problem("an ADK agent's context is its session's first state, so it must be a dict", key="context")
        self.context = self.context or {}
        self.start = start
        self.runner = InMemoryRunner(app=self.agent) if isinstance(self.agent, App) else InMemoryRunner(node=self.root)
        self.runner.plugin_manager.plugins.insert(0, _Plugin(self))
        self.session: Any = None
        #: The id of each request for confirmation, by that of its call.
        self.requests: dict[str, str] = {}

    def hear(self, text: str | None) -> object:
        return self.wait_for(self._run([] if text is None else [types.Part(text=text)]))

    def resume(self, decisions: list[Decision]) -> object:
        parts = []
        for decision in decisions:
            self.seen.decided(decision.id, decision.approved, decision.arguments)
            answer = {"confirmed": decision.approved}
            response = types.FunctionResponse(id=self.requests.pop(decision.id), name=CONFIRMATION, response=answer)
            parts.append(types.Part(function_response=response))
        return self.wait_for(self._run(parts))

    async def _run(self, parts: list[types.Part]) -> str:
        sessions, app = self.runner.session_service, self.runner.app_name
        if self.session is None:
            self.session = await sessions.create_session(app_name=app, user_id=USER, state=self.context)
            if self.start:
                # The runner goes on with the agent that spoke last.
                await sessions.append_event(self.session, Event(author=self.start, invocation_id="start"))
        _TURN_TO_CALL.set(asyncio.Lock())
        self.is_first_agent = True
        said = []
        message = types.Content(role=USER, parts=parts)
        async for event in self.runner.run_async(user_id=USER, session_id=self.session.id, new_message=message):
            self.context |= _lasting(event.actions.state_delta)
            if event.error_code and not event.content:
                raise RuntimeError(f"{event.error_code}: {event.error_message}")
            for request in event.get_function_calls():
                if request.name == CONFIRMATION and request.args and request.id:
                    asked = request.args["originalFunctionCall"]
                    self.seen.awaiting(self.seen.call(asked["id"], asked["name"], asked.get("args", {})))
                    self.requests[asked["id"]] = request.id
            if event.is_final_response() and event.content:
                said.append("".join(part.text or "" for part in event.content.parts or [] if not part.thought))
        return "\n".join(filter(None, said))

    def enter(self, name: str) -> None:
        if name in self.names and not _IS_IN_CALL.get():
            if not (self.is_first_agent and name == self.seen.state):
                self.seen.entered(name)
            self.is_first_agent = False

    def watch(self) -> None:
        seen = self.seen

        @wrap(BaseNode, "run")
        def run_node(original: Original, node: BaseNode, **options: Any) -> Any:
            if not isinstance(node, BaseAgent):
                self.enter(node.name)
            return original(node, **options)

        @wrap(_caller, "_execute_single_prepared_call")
        async def handle(
            original: Original, invocation: Any, prepared: Any, agent: Any, *, tool_runner: Original
        ) -> Any:
            context, arguments = prepared.tool_context, prepared.function_args
            async with _TURN_TO_CALL.get() or asyncio.Lock():
                tokens = _TURN_TO_CALL.set(asyncio.Lock()), _IS_IN_CALL.set(True)
                with seen.handling(context.function_call_id, prepared.tool.name, arguments) as call:
                    if call.was_edited:
                        arguments.clear()
                        arguments.update(call.arguments)
                    event = await original(
                        invocation, prepared, agent, tool_runner=lambda: run(call, prepared, tool_runner)
                    )
                    if context.actions.requested_tool_confirmations:
                        seen.awaiting(call)
                    seen.stopped(call, event.get_function_responses()[0].response if event else None)
                _TURN_TO_CALL.reset(tokens[0])
                _IS_IN_CALL.reset(tokens[1])
                return event

        async def run(call: Any, prepared: Any, tool_runner: Original) -> Any:
            context, tool = prepared.tool_context, prepared.tool
            if isinstance(tool, FunctionTool) and not set(tool._get_mandatory_args()) <= prepared.function_args.keys():
                # The framework tells the model what is missing, and does not call the function.
                told = await tool_runner()
                seen.invalid(call, told)
                return told

            async def watched() -> Any:
                try:
                    result = await tool_runner()
                finally:
                    if context.session.id == getattr(getattr(self, "session", None), "id", None):
                        self.context |= _lasting(context.actions.state_delta)
                if context.actions.requested_tool_confirmations:
                    raise Paused(result)
                return result

            try:
                return await seen.run_async(call, watched)
            except Paused as pause:
                return pause.args[0]
            except StandInFailure as failure:
                return {"error": str(failure)}


class _Plugin(BasePlugin):
    def __init__(self, driver: Adk) -> None:
        super().__init__("runthrough")
        self.driver = driver

    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: Any) -> None:
        self.driver.enter(agent.name)


def _lasting(state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if not key.startswith("temp:")}


def _children(node: Any) -> list[Any]:
    if isinstance(node, Workflow):
        return [child for child in (node.graph.nodes if node.graph else []) if child.name != START]
    children = getattr(node, "sub_agents", [])
    return (
        [child for child in children if child in _get_transfer_targets(node)]
        if isinstance(node, LlmAgent)
        else children
    )


def _tree(node: Any) -> list[Any]:
    return [node, *(below for child in _children(node) for below in _tree(child))]


def _join_children(node: Any, states: dict[str, State]) -> None:
    """The edges of an agent that only runs others."""
    children = _children(node)
    if isinstance(node, LlmAgent) or not children:
        return
    if isinstance(node, Workflow) and node.graph:
        edges = [(node if edge.from_node.name == START else edge.from_node, edge.to_node) for edge in node.graph.edges]
    elif isinstance(node, SequentialAgent | LoopAgent):
        edges = list(pairwise([node, *children, *(children[:1] if isinstance(node, LoopAgent) else [])]))
    else:
        edges = [(node, child) for child in children]
    for source, target in edges:
        states[source.name].next.append(target.name)
        if source is not node:
            for below in _tree(source)[1:]:
                states[below.name].followed_by.append(target.name)
    if isinstance(node, ParallelAgent) or not isinstance(node, SequentialAgent | LoopAgent):
        # Branches run side by side, or in an order that the agent's own code picks.
        below_it = [below.name for below in _tree(node)[1:]]
        has_branches = not isinstance(node, Workflow) or _fans_out(node)
        for name in below_it if has_branches else []:
            states[name].followed_by += below_it


def _fans_out(workflow: Workflow) -> bool:
    starts = [(edge.from_node.name, str(edge.route)) for edge in (workflow.graph.edges if workflow.graph else [])]
    return len(set(starts)) < len(starts)


def _tools(node: Any) -> tuple[list[Tool], bool]:
    """And whether these are all."""
    given = getattr(node, "tools", [])
    tools = [tool if isinstance(tool, BaseTool) else FunctionTool(tool) for tool in given if _is_single(tool)]
    described = [Tool(tool.name, tool.description, _parameters(tool), getattr(tool, "func", None)) for tool in tools]
    return described, len(tools) == len(given)


def _is_single(tool: object) -> bool:
    return isinstance(tool, BaseTool) or callable(tool)


def _parameters(tool: BaseTool) -> dict[str, Any] | None:
    declaration = tool._get_declaration()
    if declaration and declaration.parameters:
        return declaration.parameters.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return declaration.parameters_json_schema if declaration else None


def _built_in(node: Any) -> list[Tool]:
    """What the framework offers the model beside the agent's own tools."""
    if not isinstance(node, LlmAgent):
        return []
    transfer = Tool(TRANSFER, parameters={"type": "object", "properties": {"agent_name": {"type": "string"}}})
    tools = [transfer] if _get_transfer_targets(node) else []
    tools += [Tool("set_model_response")] if node.output_schema else []
    return tools + ([Tool("finish_task")] if node.mode == "task" else [])


def _nested(outer: Any) -> list[Any]:
    """The agents that its tools run, at any depth."""
    found = [outer]
    for node in found:
        inner = [
            below for tool in getattr(node, "tools", []) if isinstance(tool, AgentTool) for below in _tree(tool.agent)
        ]
        found += [agent for agent in inner if not any(agent is known for known in found)]
    return found[1:]
