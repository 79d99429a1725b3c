"""LangGraph. The argument names the instrumentation."""

import asyncio

import desk
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.load import dumps
from langchain_core.messages import ToolMessage
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from langsmith._internal._serde import dumps_json

if desk.INSTRUMENTATION == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
elif desk.INSTRUMENTATION == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()
elif desk.INSTRUMENTATION == "mlflow":
    desk.mlflow.langchain.autolog(run_tracer_inline=True)

model = ChatOpenAI(model="gpt-5.4-mini")
clerk = create_agent(model, system_prompt=desk.CLERK, name="clerk")


def transfer_to_billing(runtime: ToolRuntime) -> Command:
    """Hand over."""
    told = ToolMessage("Transferred.", name="transfer_to_billing", tool_call_id=runtime.tool_call_id)
    return Command(goto="billing", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], told]})


async def ask_clerk(input: str) -> str:
    """Ask for a price."""
    return (await clerk.ainvoke({"messages": [("user", input)]}))["messages"][-1].text


def refund(order: str) -> dict | str:
    """Pay an order back."""
    return desk.refund(order) if interrupt("Approve?") else "User rejected the tool call."


@wrap_tool_call
async def tell_the_model(request, handler):
    try:
        return await handler(request)
    except LookupError as error:
        return ToolMessage(str(error), name="lookup", tool_call_id=request.tool_call["id"], status="error")


def route(state):
    return "billing" if any(message.name == "billing" for message in state["messages"]) else "triage"


tools = [desk.lookup, transfer_to_billing]
builder = StateGraph(MessagesState).add_conditional_edges(START, route, ["triage", "billing"])
builder.add_node(create_agent(model, tools, system_prompt=desk.TRIAGE, middleware=[tell_the_model], name="triage"))
builder.add_node(create_agent(model, [ask_clerk, refund], system_prompt=desk.BILLING, name="billing"))
graph, collector = builder.compile(InMemorySaver()), RunCollectorCallbackHandler(_schema_format="original+chat")
config = {"configurable": {"thread_id": "s1"}, "callbacks": [collector]}


async def hear(text):
    await graph.ainvoke({"messages": [("user", text)]}, config)


async def decide(approves):
    await graph.ainvoke(Command(resume=approves), config)


async def write_title(text):
    await model.ainvoke([("system", desk.TITLE), ("user", text)])


def as_lines(run):
    """As LangSmith's client would send them."""
    fields = ["id", "trace_id", "parent_run_id", "name", "run_type", "start_time", "end_time", "error", "extra"]
    record = {field: getattr(run, field) for field in [*fields, "inputs", "outputs"]}
    return dumps_json(record).decode() + "\n" + "".join(map(as_lines, run.child_runs))


asyncio.run(desk.talk(hear, decide, write_title))
if desk.INSTRUMENTATION == "none":
    desk.save("langgraph.messages", dumps(graph.get_state(config, subgraphs=True).tasks[0].state.values))
    desk.save("langgraph.langsmith", "".join(map(as_lines, collector.traced_runs)))
desk.finish("langgraph")
