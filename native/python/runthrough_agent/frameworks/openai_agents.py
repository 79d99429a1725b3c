"""The OpenAI Agents SDK. Its states are agents, and its edges handoffs."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import compress
from typing import Any

import agents
from agents import Agent, FunctionTool, Handoff, RunConfig, RunHooks, Runner, RunResult
from agents.run import AgentRunner
from agents.run_config import ToolExecutionConfig
from openai import AsyncOpenAI

from ..driver import INSTRUCTIONS, Decision, Driver, look_up
from ..hooks import around, wrap
from ..outline import Outline, State, Tool
from ..problems import Problem
from ..reach import reachable
from ..stand_ins import StandInFailure
from ..witness import NotRun, Paused

FRAMEWORK = {
    "name": "OpenAI Agents SDK",
    "package": "agents",
    "distribution": "openai-agents",
    "from": "0.28",
    "below": "1",
}

Original = Callable[..., Any]
#: By a tool's id. The tool is kept, so that no id comes again.
_RUN_BY: dict[int, tuple[object, list[Agent[Any]]]] = {}
TRIPWIRES = (
    agents.InputGuardrailTripwireTriggered,
    agents.OutputGuardrailTripwireTriggered,
    agents.ToolInputGuardrailTripwireTriggered,
    agents.ToolOutputGuardrailTripwireTriggered,
)
#: Whether this task is inside a guardrail, whose own agent may have guardrails too.
_SCREENING = ContextVar("screening", default=False)
#: The runs that the current tool has made.
_NESTED_RUNS: ContextVar[list[RunResult]] = ContextVar("nested_runs")


class AgentsSdk(Driver):
    def outline(self) -> Outline:
        if not isinstance(self.agent, Agent):
            raise Problem(f"`{self.name}` is a `{type(self.agent).__name__}`, and not an `Agent`")
        outline = Outline()
        for agent in _team(self.agent):
            nested = [member for inner in _nested(agent) for member in _team(inner)]
            handoffs = [_as_handoff(target) for member in [agent, *nested] for target in member.handoffs]
            tools = [tool for member in [agent, *nested] for tool in member.tools]
            state = State(
                agent.name,
                tools=[tool.name for tool in agent.tools],
                other_calls=[tool.name for tool in tools[len(agent.tools) :]] + [edge.tool_name for edge in handoffs],
                next=[edge.agent_name for edge in handoffs[: len(agent.handoffs)]],
                lists_all_tools=not any(member.mcp_servers for member in [agent, *nested]),
                lists_all_edges=all(_target(edge) for edge in agent.handoffs),
            )
            outline.states.append(state)
            outline.tools += map(_describe, tools)
            outline.tools += [Tool(edge.tool_name, edge.tool_description, edge.input_json_schema) for edge in handoffs]
            of_tools = [
                getattr(tool, f"tool_{side}_guardrails", None) or [] for tool in tools for side in ("input", "output")
            ]
            for guardrails in (agent.input_guardrails, agent.output_guardrails, *of_tools):
                outline.guardrails += [guardrail.get_name() for guardrail in guardrails]
        return outline

    def warm_up(self) -> None:
        agent: Agent[None] = Agent("warm-up", instructions=INSTRUCTIONS, tools=[agents.function_tool(look_up)])
        models: list[agents.Model | str] = ["gpt-4.1"]
        if any(isinstance(member.model, agents.OpenAIChatCompletionsModel) for member in _team(self.agent)):
            models.append(agents.OpenAIChatCompletionsModel("gpt-4.1", AsyncOpenAI()))
        for model in models:
            asyncio.run(Runner.run(agent.clone(model=model), "Hello.", run_config=_config()))

    def begin(self, start: str | None) -> None:
        team = _team(self.agent)
        self.speaker = next(agent for agent in team if agent.name == (start or self.agent.name))
        self.history: list[Any] = []
        self.paused: RunResult | None = None
        for guardrail in (guardrail for agent in team for guardrail in agent.input_guardrails):
            # A scripted model answers at once, so a guardrail beside it would win in one run and lose in the next.
            guardrail.run_in_parallel = False
        members = team + [member for agent in team for inner in _nested(agent) for member in _team(inner)]
        for server in {id(server): server for agent in members for server in agent.mcp_servers}.values():
            self._connect(server)

    def _connect(self, server: Any) -> None:
        """The task that connects must last as long as the connection."""

        async def keep() -> None:
            await server.connect()
            connected.set_result(None)
            await asyncio.Future()

        connected = self.loop.create_future()
        keeper = self.loop.create_task(keep())
        self.keepers.append(keeper)
        self.wait_for(asyncio.wait([connected, keeper], return_when=asyncio.FIRST_COMPLETED))
        if keeper.done():
            raise Problem(f"its MCP server `{server.name}` does not connect: {keeper.exception()}")

    def hear(self, text: str | None) -> object:
        if self.paused:
            # A vendor refuses a history in which a call has no result.
            answered = {item.get("call_id") for item in self.history if item.get("type") == "function_call_output"}
            is_kept = [item.get("type") != "function_call" or item["call_id"] in answered for item in self.history]
            self.history, self.paused = list(compress(self.history, is_kept)), None
            self.seen.pass_over()
        said = [] if text is None else [{"role": "user", "content": text}]
        return self._run(self.speaker, self.history + said, context=self.context)

    def resume(self, decisions: list[Decision]) -> object:
        assert self.paused
        state = self.paused.to_state()
        waiting = {item.call_id: item for item in state.get_interruptions()}
        for decision in decisions:
            if decision.id not in waiting:
                raise Problem("this call only waits for one that its agent makes; decide on that one")
            call = self.seen.decided(decision.id, decision.approved, decision.arguments)
            if decision.approved:
                state.approve(waiting[decision.id])
            else:
                state.reject(waiting[decision.id])
                self.seen.stopped(call, None)
        return self._run(self.speaker, state)

    def _run(self, agent: Agent[Any], given: Any, **options: Any) -> object:
        self.screening = asyncio.Lock()
        try:
            result = self.wait_for(Runner.run(agent, given, hooks=_Hooks(self), run_config=_config(), **options))
        except TRIPWIRES:
            return None
        self.history = result.to_input_list()
        self.paused = result if result.interruptions else None
        for item in result.interruptions:
            self.seen.awaiting(self.seen.call(item.call_id, item.name or "", item.arguments))
        return result.final_output

    def watch(self) -> None:
        self.keepers: list[asyncio.Task[None]] = []
        self.screening = asyncio.Lock()
        watched: dict[int, object] = {}

        @wrap(Agent, "get_all_tools")
        async def offered(original: Original, agent: Agent[Any], *args: Any, **options: Any) -> Any:
            tools = await original(agent, *args, **options)
            for tool in tools:
                if isinstance(tool, FunctionTool):
                    # The SDK's own invoker turns an exception into text, so the hook goes inside it.
                    is_wrapped = hasattr(tool.on_invoke_tool, "_invoke_tool_impl")
                    holder, name = (
                        (tool.on_invoke_tool, "_invoke_tool_impl") if is_wrapped else (tool, "on_invoke_tool")
                    )
                    if id(getattr(holder, name)) not in watched:
                        hooked = around(getattr(holder, name), self._invoker(tool, is_wrapped))
                        setattr(holder, name, watched.setdefault(id(hooked), hooked))
            return tools

        @wrap(AgentRunner, "run")
        async def run(original: Original, *args: Any, **options: Any) -> Any:
            result = await original(*args, **options)
            _NESTED_RUNS.get([]).append(result)
            return result

        self._watch_guardrails()

    def _invoker(self, tool: FunctionTool, handles_errors: bool) -> Original:
        async def invoke(original: Original, context: Any, arguments: str) -> Any:
            async def run() -> Any:
                nested: list[RunResult] = []
                token = _NESTED_RUNS.set(nested)
                try:
                    with _invalid_is_not_run():
                        result = await original(context, arguments)
                finally:
                    _NESTED_RUNS.reset(token)
                if tool._is_agent_tool and nested and nested[-1].interruptions:
                    raise Paused(result)
                return result

            with self.seen.handling(getattr(context, "tool_call_id", None), tool.name, arguments) as call:
                if call.was_edited:
                    arguments, context._function_tool_arguments = json.dumps(call.arguments), None
                try:
                    if tool.name in self.seen.stand_ins and (validate := _validator(original)):
                        with _invalid_is_not_run():
                            validate(arguments, tool.name)
                    return await self.seen.run_async(call, run)
                except Paused as pause:
                    return pause.args[0]
                except NotRun as refusal:
                    self.seen.invalid(call, str(refusal.args[0]))
                    raise refusal.args[0] from None
                except StandInFailure as failure:
                    if handles_errors:
                        raise
                    return str(failure)
                except TimeoutError:
                    if tool.name in self.seen.stand_ins and tool.timeout_seconds is not None:
                        await _skip_ahead(tool.timeout_seconds)
                    raise

        return invoke

    def _watch_guardrails(self) -> None:
        @wrap(agents.InputGuardrail, "run")
        async def on_input(original: Original, guardrail: Any, *args: Any, **options: Any) -> Any:
            # One at a time, and none after a tripwire, so that a run repeats. The SDK cancels those that wait.
            lock = asyncio.Lock() if _SCREENING.get() else self.screening
            await lock.acquire()
            _SCREENING.set(True)
            result = await original(guardrail, *args, **options)
            if result.output.tripwire_triggered:
                self.seen.guardrail(guardrail.get_name(), "input")
                self.screening = asyncio.Lock()
            else:
                lock.release()
            return result

        @wrap(agents.OutputGuardrail, "run")
        async def on_output(original: Original, guardrail: Any, *args: Any, **options: Any) -> Any:
            result = await original(guardrail, *args, **options)
            if result.output.tripwire_triggered:
                self.seen.guardrail(guardrail.get_name(), "output")
            return result

        @wrap(agents.ToolInputGuardrail, "run")
        async def before_tool(original: Original, guardrail: Any, data: Any) -> Any:
            call = self.seen.call(data.context.tool_call_id, data.context.tool_name, data.context.tool_arguments)
            if call.was_edited:
                data.context.tool_arguments = json.dumps(call.arguments)
            verdict = await original(guardrail, data)
            if verdict.behavior["type"] != "allow":
                self.seen.stopped(call, verdict.behavior.get("message", f"`{guardrail.get_name()}` stopped the call"))
                self.seen.close(call)
                self.seen.guardrail(guardrail.get_name(), "input")
            return verdict

        @wrap(agents.ToolOutputGuardrail, "run")
        async def after_tool(original: Original, guardrail: Any, data: Any) -> Any:
            with self.seen.holding():
                verdict = await original(guardrail, data)
            if verdict.behavior["type"] != "allow":
                reason = verdict.behavior.get("message", f"`{guardrail.get_name()}` withheld the result")
                self.seen.withheld(data.context.tool_call_id, reason)
                self.seen.guardrail(guardrail.get_name(), "output")
            return verdict


class _Hooks(RunHooks[Any]):
    """Nested runs do not get these, so only the conversation's own handoffs are moves."""

    def __init__(self, driver: AgentsSdk) -> None:
        self.driver = driver
        self.proposed: list[Any] = []

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: agents.ModelResponse) -> None:
        self.proposed = [item for item in response.output if item.type == "function_call"]
        # A tool's call begins with a look, and a handoff is seen only when it is over.
        if agent.handoffs and {item.name for item in self.proposed} - {tool.name for tool in agent.tools}:
            self.driver.seen.look_at_data()

    async def on_handoff(self, context: Any, from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        seen = self.driver.seen
        names = [_as_handoff(target).tool_name for target in from_agent.handoffs]
        if asked := next((item for item in self.proposed if item.name in names), None):
            with seen.handling(asked.call_id, asked.name, asked.arguments) as call:
                seen.ran(call, "returned", {"assistant": to_agent.name}, seen.data_now())
        self.driver.speaker = to_agent
        seen.entered(to_agent.name)


def _config() -> RunConfig:
    return RunConfig(tool_execution=ToolExecutionConfig(max_function_tool_concurrency=1))


@contextmanager
def _invalid_is_not_run() -> Iterator[None]:
    try:
        yield
    except agents.ModelBehaviorError as error:
        if str(error).startswith("Invalid JSON input for tool"):
            raise NotRun(error) from None
        raise


def _validator(invoke: Original) -> Original | None:
    return inspect.getclosurevars(invoke).nonlocals.get("_prepare_arguments") if inspect.isfunction(invoke) else None


async def _skip_ahead(seconds: float) -> None:
    """Waits to be cancelled by the tool's time limit, with the loop's clock moved past it."""
    loop = asyncio.get_running_loop()
    wrap(loop, "time")(lambda original: original() + seconds)
    await asyncio.Future()


def _as_handoff(target: Any) -> Handoff[Any, Any]:
    return target if isinstance(target, Handoff) else agents.handoff(target)


def _target(edge: Any) -> Agent[Any] | None:
    agent = edge if isinstance(edge, Agent) else edge._agent_ref and edge._agent_ref()
    return agent if isinstance(agent, Agent) else None


def _agents_in(code: object) -> list[Agent[Any]]:
    found = reachable(code, lambda value: [] if isinstance(value, Agent) else None)
    return [value for value in found if isinstance(value, Agent)]


def _team(first: Agent[Any]) -> list[Agent[Any]]:
    team = [first]
    for agent in team:
        for edge in agent.handoffs:
            targets = [found] if (found := _target(edge)) else _agents_in(getattr(edge, "on_invoke_handoff", None))
            team += [target for target in targets if not any(target is known for known in team)]
    return team


def _run_by(tool: object) -> list[Agent[Any]]:
    """A tool may reach much data, so the way through that is gone once, and not in each run."""
    if id(tool) not in _RUN_BY:
        _RUN_BY[id(tool)] = tool, _agents_in(getattr(tool, "_agent_instance", None) or _function(tool))
    return _RUN_BY[id(tool)][1]


def _nested(outer: Agent[Any]) -> list[Agent[Any]]:
    """The agents that its tools run, at any depth."""
    found = [outer]
    for agent in found:
        for tool in agent.tools:
            found += [other for other in _run_by(tool) if not any(other is known for known in found)]
    return found[1:]


def _function(tool: object) -> object:
    return getattr(tool, "__wrapped__", None) or getattr(tool, "on_invoke_tool", None)


def _describe(tool: agents.Tool) -> Tool:
    if not isinstance(tool, FunctionTool):
        return Tool(tool.name)
    return Tool(tool.name, tool.description, tool.params_json_schema, _function(tool))
