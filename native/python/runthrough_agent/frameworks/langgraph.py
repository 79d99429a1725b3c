"""LangGraph, and LangChain's `create_agent`. Its states are a graph's top-level nodes."""

import asyncio
import importlib
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.channels import LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from .. import own_code, routes
from ..data.plain import fields
from ..driver import INSTRUCTIONS, OTHER_AGENTS, Decision, Driver, look_up
from ..hooks import around, wrap
from ..outline import Outline, State, Tool
from ..problems import Problem
from ..reach import is_own_function, reachable
from ..stand_ins import StandInFailure
from ..witness import Call, Failure

FRAMEWORK = {"name": "LangGraph", "package": "langgraph", "distribution": "langgraph", "from": "1.2", "below": "2"}

Original = Callable[..., Any]
Builder = StateGraph[Any, Any, Any, Any]
_TURN_TO_CALL: ContextVar[asyncio.Lock] = ContextVar("turn_to_call")
NOT_DATA = ("messages", "structured_response", "jump_to", "remaining_steps", "is_last_step")
MODELS = {"langchain_openai": ("ChatOpenAI", "gpt-4.1"), "langchain_anthropic": ("ChatAnthropic", "claude-sonnet-4-5")}


class LangGraph(Driver):
    #: What the model has asked for, and no tool has begun.
    proposed: list[Any]

    def outline(self) -> Outline:
        graph = self.agent
        if not isinstance(graph, CompiledStateGraph):
            advice = "name what its `compile()` returns" if isinstance(graph, StateGraph) else OTHER_AGENTS
            raise Problem(
                f"`{self.name}` is a `{type(graph).__name__}`, and not a compiled `StateGraph`", detail=advice
            )
        if "messages" not in graph.channels:
            raise Problem(
                "the graph's state has no `messages`, so it cannot be told what a user says", detail=OTHER_AGENTS
            )
        held = {name: reachable(node.runnable, _parts) for name, node in graph.builder.nodes.items()}
        self.is_async = any(map(_is_only_async, reachable([graph, *held.values()], _parts)))
        outline = Outline(_states(graph.builder, held))
        for state in outline.states:
            _add_tools(outline, state, held.get(state.name, []))
        return outline

    def warm_up(self) -> None:
        for package, (kind, name) in MODELS.items():
            if package in sys.modules:
                model = getattr(importlib.import_module(package), kind)(model=name).bind_tools([look_up])
                builder = StateGraph(MessagesState)
                builder.add_node("model", (lambda state: state["messages"]) | model | (lambda said: {"messages": said}))
                builder.add_node("tools", ToolNode([look_up]))
                builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge(
                    "tools", "model"
                )
                graph: Any = builder.compile(_saver())
                given = {"messages": [("system", INSTRUCTIONS), "Hello."]}, {"configurable": {"thread_id": "warm-up"}}
                asyncio.run(graph.ainvoke(*given)) if self.is_async else graph.invoke(*given)

    def begin(self, start: str | None) -> None:
        graph = self.agent
        # The graph's own would keep one run's thread for the next, perhaps in the user's database.
        graph.checkpointer = _saver()
        self.start = start
        self.is_first_turn = True
        self.is_runtime_context = self.context is not None and graph.context_schema is not None
        if isinstance(self.context, dict) and self.context.keys() <= graph.channels.keys():
            self.is_runtime_context = False
        if not self.is_runtime_context:
            self.context = dict(self.context if isinstance(self.context, dict) else fields(self.context) or {})
            for key in self.context.keys() - graph.channels.keys():
                raise Problem(f"the graph has no `context_schema`, and its state has no `{key}`", key="context")
        self.messages: list[Any] = []
        #: For each interrupt, its value and the calls that wait on it.
        self.waiting: dict[str | None, tuple[Any, list[Call]]] = {}
        self.decided: dict[str | None, Decision] = {}
        self.denied: list[Call] = []

    def hear(self, text: str | None) -> object:
        if questions := [id for id, (_, calls) in self.waiting.items() if id and not calls]:
            return self._run(Command(resume=dict.fromkeys(questions, text)))
        self.seen.pass_over()
        self.proposed, self.waiting = [], {}
        given = dict(self.context) if self.is_first_turn and not self.is_runtime_context else {}
        history = self.messages if isinstance(self.agent.channels["messages"], LastValue) else []
        given["messages"] = [*history, *given.get("messages", []), *([] if text is None else [HumanMessage(text)])]
        is_pinned = self.is_first_turn and self.start
        self.is_first_turn = False
        return self._run(Command(goto=self.start, update=given) if is_pinned and self.start else given)

    def resume(self, decisions: list[Decision]) -> object:
        self.decided |= {decision.id: decision for decision in decisions}
        answers: dict[str | None, Any] = {}
        for id, (value, calls) in self.waiting.items():
            # An interrupt goes on only when each of its calls has an answer.
            if calls and all(call.id in self.decided for call in calls):
                answers[id] = self._answer(id, value, calls, [self.decided.pop(call.id) for call in calls])
        if not answers:
            return None
        return self._run(None if None in answers else Command(resume=answers))

    def _answer(self, id: str | None, value: Any, calls: list[Call], decisions: list[Decision]) -> object:
        is_batch = isinstance(value, dict) and "action_requests" in value
        is_reviewed = is_batch or (isinstance(value, dict) and value.get("type") == "tool_approval")
        answers = []
        for call, decision in zip(calls, decisions, strict=True):
            self.seen.decided(decision.id, decision.approved, decision.arguments)
            edit = {"type": "edit", "edited_action": {"name": call.name, "args": decision.arguments}}
            answers.append(
                {"type": "reject"} if not decision.approved else edit if call.was_edited else {"type": "approve"}
            )
            self.denied += [] if decision.approved else [call]
        if id is None and self.denied:
            if len(self.denied) < len(calls):
                raise Problem("`interrupt_before` stops a whole node, so its calls are approved or denied together")
            told = [ToolMessage("A person denied this call.", tool_call_id=call.id, status="error") for call in calls]
            self.agent.update_state(self._config(), {"messages": told}, as_node=value)
        if is_reviewed:
            return {"decisions": answers} if is_batch else answers[0]
        return all(decision.approved for decision in decisions)

    def _config(self, **more: Any) -> Any:
        return {"configurable": {"thread_id": "runthrough"}, **more}

    def _run(self, given: Any) -> object:
        graph, said_before = self.agent, len(self.messages)
        ids_before = {message.id for message in self.messages}
        config = self._config(callbacks=[_Callbacks(self)], max_concurrency=1)
        options = {"context": self.context if self.is_runtime_context else None, "stream_mode": "values"}
        self.pausing.clear()

        async def stream() -> None:
            _TURN_TO_CALL.set(asyncio.Lock())
            async for values in graph.astream(given, config, **options):
                self._note_state(values)

        if self.is_async:
            self.wait_for(stream())
        else:
            for values in graph.stream(given, config, **options):
                self._note_state(values)
        for call in self.denied:
            self.seen.stopped(call, None)
        self.denied = []
        snapshot = graph.get_state(self._config())
        self._note_state(snapshot.values)
        self.messages = convert_to_messages(snapshot.values.get("messages", []))
        questions = self._note_pauses(snapshot)
        if self.waiting:
            return questions[0] if questions else None
        new = [
            message
            for index, message in enumerate(self.messages)
            if message.id not in ids_before or (message.id is None and index >= said_before)
        ]
        if new and snapshot.values.get("structured_response") is not None:
            return snapshot.values["structured_response"]
        last = new[-1] if new else None
        # A tool with `return_direct` has the last word.
        return str(last.text) if isinstance(last, AIMessage | ToolMessage) else None

    def _note_state(self, values: Any) -> None:
        values = values if isinstance(values, dict) else fields(values) or {}
        if not self.is_runtime_context and "messages" in values:
            self.context = {key: value for key, value in values.items() if key not in NOT_DATA and key[0] != "_"}

    def _note_pauses(self, snapshot: Any) -> list[Any]:
        """Returns what the graph asks the user, where no call waits."""
        earlier, self.waiting = self.waiting, {}
        for interrupt in snapshot.interrupts:
            value = interrupt.value
            if still := [call for call in earlier.get(interrupt.id, (None, []))[1] if call.progress == "awaiting"]:
                calls = still
            elif isinstance(value, dict) and "action_requests" in value:
                calls = [self._take_proposed(request["name"], request["args"]) for request in value["action_requests"]]
            elif interrupt.id in self.pausing:
                calls = [self.pausing[interrupt.id]]
            else:
                calls = [self._take_proposed(call["name"], call["args"]) for call in list(self.proposed)]
            self.waiting[interrupt.id] = (value, calls)
        if snapshot.next and not snapshot.interrupts:
            calls = [self._take_proposed(call["name"], call["args"]) for call in list(self.proposed)]
            self.waiting = {None: (snapshot.next[0], calls)} if calls else {}
        for _, calls in self.waiting.values():
            for call in calls:
                self.seen.awaiting(call)
        return [value for value, calls in self.waiting.values() if not calls]

    def _take_proposed(self, name: str, arguments: Any) -> Call:
        asked = next((call for call in self.proposed if (call["name"], call["args"]) == (name, arguments)), None)
        self.proposed = [call for call in self.proposed if call is not asked]
        return self.seen.call(asked["id"] if asked else f"{name} {arguments}", name, arguments)

    def watch(self) -> None:
        self.seen.pauses, self.seen.exits = (GraphInterrupt,), (ParentCommand,)
        self.proposed = []
        #: The calls out of which an interrupt came, by its id.
        self.pausing: dict[str, Call] = {}
        self._watch_tool_nodes()
        self._watch_tools()

    def _watch_tool_nodes(self) -> None:
        """Middleware may answer in a tool's place."""

        @wrap(ToolNode, "_run_one")
        def handle(original: Original, node: ToolNode, asked: Any, *args: Any) -> Any:
            with self._handling(asked["id"], asked["name"], asked["args"]) as call:
                answer = original(node, asked, *args)
                self.seen.stopped(call, getattr(answer, "content", None))
                return answer

        @wrap(ToolNode, "_arun_one")
        async def handle_async(original: Original, node: ToolNode, asked: Any, *args: Any) -> Any:
            async with self._one_at_a_time():
                with self._handling(asked["id"], asked["name"], asked["args"]) as call:
                    answer = await original(node, asked, *args)
                    self.seen.stopped(call, getattr(answer, "content", None))
                    return answer

    @asynccontextmanager
    async def _one_at_a_time(self) -> AsyncIterator[None]:
        """`max_concurrency` does not reach a node's own tasks. The calls of a nested agent get another lock."""
        async with _TURN_TO_CALL.get(asyncio.Lock()):
            token = _TURN_TO_CALL.set(asyncio.Lock())
            try:
                yield
            finally:
                _TURN_TO_CALL.reset(token)

    @contextmanager
    def _handling(self, id: str | None, name: str, arguments: Any) -> Iterator[Call]:
        if id is None:
            id = next((call["id"] for call in self.proposed if (call["name"], call["args"]) == (name, arguments)), None)
        self.proposed = [call for call in self.proposed if call["id"] != id]
        with self.seen.handling(id, name, arguments) as call:
            try:
                yield call
            except GraphInterrupt as pause:
                for interrupt in pause.args[0]:
                    self.pausing.setdefault(interrupt.id, call)
                raise

    def _watch_tools(self) -> None:
        """Each hook goes on a copy of the tool, inside its checks of the arguments and its handling of errors."""

        @wrap(BaseTool, "run")
        def run(original: Original, tool: BaseTool, given: Any, *args: Any, **options: Any) -> Any:
            def body(function: Original, *args: Any, **options: Any) -> Any:
                with _failures_told(copy):
                    result = self.seen.run(call, lambda: function(*args, **options), self._reader(tool))
                    return self._output(tool, result)

            with self._handling(options.get("tool_call_id"), tool.name, _arguments(tool, given)) as call:
                copy = self._copy(tool, call, "_run", body)
                return original(copy, _edited(tool, given, call), *args, **options)

        @wrap(BaseTool, "arun")
        async def run_async(original: Original, tool: BaseTool, given: Any, *args: Any, **options: Any) -> Any:
            async def body(function: Original, *args: Any, **options: Any) -> Any:
                with _failures_told(copy):
                    result = await self.seen.run_async(call, lambda: function(*args, **options), self._reader(tool))
                    return self._output(tool, result)

            with self._handling(options.get("tool_call_id"), tool.name, _arguments(tool, given)) as call:
                copy = self._copy(tool, call, "_arun", body)
                return await original(copy, _edited(tool, given, call), *args, **options)

    def _copy(self, tool: BaseTool, call: Call, method: str, body: Original) -> BaseTool:
        def parse(original: Original, *args: Any, **options: Any) -> Any:
            try:
                return original(*args, **options)
            except ValueError as error:
                self.seen.invalid(call, str(error))
                raise

        copy = tool.model_copy()
        for name, wrapper in ((method, body), ("_parse_input", parse)):
            object.__setattr__(copy, name, around(getattr(tool, name), wrapper))
        return copy

    def _reader(self, tool: BaseTool) -> Callable[[Any], object]:
        has_artifact = tool.response_format == "content_and_artifact" and tool.name not in self.seen.stand_ins
        return lambda returned: _result(returned[0] if has_artifact else returned)

    def _output(self, tool: BaseTool, result: Any) -> Any:
        needs_artifact = tool.name in self.seen.stand_ins and tool.response_format == "content_and_artifact"
        return (result, None) if needs_artifact else result


class _Callbacks(BaseCallbackHandler):
    """For one run of the graph."""

    run_inline = True

    def __init__(self, driver: LangGraph) -> None:
        self.driver = driver
        self.root: UUID | None = None
        #: The step and the name of each node that has begun. One node may have many tasks in a step.
        self.begun: set[tuple[int, str]] = set()

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        self.root = self.root or run_id
        metadata, seen = details.get("metadata") or {}, self.driver.seen
        node = (metadata.get("langgraph_step", 0), metadata.get("langgraph_node", ""))
        if details.get("parent_run_id") == self.root and node[1] != START and node not in self.begun:
            if self.begun or node[1] != seen.state:
                seen.entered(node[1])
            self.begun.add(node)

    def on_llm_end(self, response: LLMResult, **details: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        self.driver.proposed = list(getattr(message, "tool_calls", [])) or self.driver.proposed


def _saver() -> InMemorySaver:
    return InMemorySaver(serde=JsonPlusSerializer(pickle_fallback=True))


@contextmanager
def _failures_told(tool: BaseTool) -> Iterator[None]:
    try:
        yield
    except StandInFailure as failure:
        tool.handle_tool_error = tool.handle_tool_error or True
        raise ToolException(str(failure)) from None


def _arguments(tool: BaseTool, given: Any) -> dict[str, Any]:
    return tool._filter_injected_args(given) if isinstance(given, dict) else {next(iter(tool.args), "input"): given}


def _edited(tool: BaseTool, given: Any, call: Call) -> Any:
    if not call.was_edited or not isinstance(given, dict):
        return given
    injected = given.keys() - _arguments(tool, given).keys()
    return {**call.arguments, **{name: given[name] for name in injected}}


def _result(returned: Any) -> object:
    """What a tool answers, which may be inside a `Command` or a message."""
    if isinstance(returned, Command):
        messages = returned.update.get("messages", []) if isinstance(returned.update, dict) else []
        told = [message for message in convert_to_messages(messages) if isinstance(message, ToolMessage)]
        returned = told[-1] if told else None
    if isinstance(returned, ToolMessage):
        return Failure(returned.content) if returned.status == "error" else returned.content
    return returned


def _parts(value: object) -> Iterable[object] | None:
    if isinstance(value, BaseLanguageModel):
        return []
    if isinstance(value, BaseTool):
        return [getattr(value, "func", None), getattr(value, "coroutine", None)]
    if isinstance(value, CompiledStateGraph):
        return [node.runnable for node in value.builder.nodes.values()] + _routers(value.builder)
    if isinstance(value, Runnable) or _is_middleware(value):
        return vars(value).values()
    return None


def _routers(builder: Builder) -> list[Any]:
    return [branch.path for branches in builder.branches.values() for branch in branches.values()]


def _is_middleware(value: object) -> bool:
    return any(kind.__name__ == "AgentMiddleware" for kind in type(value).__mro__)


def _is_only_async(value: Any) -> bool:
    if _is_middleware(value):
        own = {name for kind in type(value).__mro__[:-2] if kind.__name__ != "AgentMiddleware" for name in vars(kind)}
        return any(f"a{hook}" in own and hook not in own for hook in ("wrap_model_call", "wrap_tool_call"))
    held = vars(value) if isinstance(value, Runnable) else {}
    if isinstance(value, BaseTool) and "func" not in held:
        return type(value)._arun is not BaseTool._arun
    return bool(held.get("afunc") or held.get("coroutine")) and not held.get("func")


def _function(runnable: object) -> object:
    return next(filter(None, (getattr(runnable, name, None) for name in ("func", "afunc", "coroutine"))), None)


def _describe(tool: BaseTool) -> Tool:
    parameters = convert_to_openai_function(tool).get("parameters")
    return Tool(tool.name, tool.description, parameters, _function(tool) or type(tool)._run)


def _add_tools(outline: Outline, state: State, parts: list[Any]) -> None:
    answers = [part.tool for part in parts if type(part).__name__ == "OutputToolBinding"]
    tools = [part for part in parts if isinstance(part, BaseTool)]
    outline.tools += map(_describe, tools + answers)
    state.tools, state.other_calls = [tool.name for tool in tools], [tool.name for tool in answers]
    # Middleware can add tools. A node of the user's own can answer a call with no tool object at all.
    answers_calls = any(is_own_function(part) and "tool_calls" in part.__code__.co_names for part in parts)
    adds_tools = any(_is_middleware(part) and own_code.has_class(type(part)) for part in parts)
    state.lists_all_tools = not answers_calls and not adds_tools


def _exits(builder: Builder, name: str, parts: list[Any]) -> routes.Routes:
    exits: routes.Routes = [end for start, end in sorted(builder.edges) if start == name]
    exits += [end for starts, end in sorted(builder.waiting_edges) if name in starts]
    for branch in builder.branches.get(name, {}).values():
        exits += branch.ends.values() if branch.ends else routes.returned(_function(branch.path))
    declared = builder.nodes[name].ends if name in builder.nodes else None
    commanded = [name for part in parts if is_own_function(part) for name in routes.given_as("goto", part)]
    return exits + list(declared or ()) + [name for name in commanded if name or not declared]


def _states(builder: Builder, held: dict[str, list[Any]]) -> list[State]:
    first = set(_exits(builder, START, [])) - {END}
    # Where there is a choice of first nodes, the graph's start is a state.
    entry = next(iter(first)) if len(first) == 1 else None
    names = list(dict.fromkeys([entry or START, *builder.nodes]))
    starts = [start for start, _ in builder.edges]
    fans_out = len(set(starts)) < len(starts) or any(
        "Send" in part.__code__.co_names for part in map(_function, _routers(builder)) if is_own_function(part)
    )
    states = []
    for name in names:
        exits = _exits(builder, name, held.get(name, []))
        state = State(name, next=[end for end in exits if end and end in names], lists_all_edges=None not in exits)
        state.followed_by = names if fans_out or None in first else [end for end in names if end in first]
        states.append(state)
    return states
