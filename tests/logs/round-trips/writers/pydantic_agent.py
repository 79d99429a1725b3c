"""Pydantic AI. The argument names the instrumentation."""

import asyncio

import desk
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool, ToolOutput

if desk.INSTRUMENTATION == "openinference":
    from openinference.instrumentation.pydantic_ai import OpenInferenceSpanProcessor

    desk.provider.add_span_processor(OpenInferenceSpanProcessor())
elif desk.INSTRUMENTATION == "openllmetry":
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
Agent.instrument_all(desk.INSTRUMENTATION in ("spans", "openinference"))

MODEL = "openai-chat:gpt-5.4-mini"


def lookup(order: str) -> dict:
    """Find an order."""
    try:
        return desk.lookup(order)
    except LookupError as error:
        raise ModelRetry(str(error)) from None


async def ask_clerk(input: str) -> str:
    """Ask for a price."""
    return (await Agent(MODEL, instructions=desk.CLERK, name="clerk").run(input)).output


def hand_over() -> bool:
    return True


outputs = [str, ToolOutput(hand_over, name="transfer_to_billing")]
triage = Agent(MODEL, instructions=desk.TRIAGE, name="triage", tools=[lookup], output_type=outputs)
tools = [ask_clerk, Tool(desk.refund, requires_approval=True)]
billing = Agent(MODEL, instructions=desk.BILLING, name="billing", tools=tools, output_type=[str, DeferredToolRequests])
agent, result = triage, None


async def hear(text, **more):
    global agent, result
    result = await agent.run(text, message_history=result and result.all_messages(), **more)
    if result.output is True:
        agent = billing
        await hear(None)


async def decide(approves):
    decisions = DeferredToolResults(approvals={result.output.approvals[0].tool_call_id: approves})
    await hear(None, deferred_tool_results=decisions)


async def write_title(text):
    await Agent(MODEL, instructions=desk.TITLE, name="titles").run(text)


asyncio.run(desk.talk(hear, decide, write_title))
if desk.INSTRUMENTATION == "none":
    desk.save("pydantic-ai.messages", result.all_messages_json().decode())
desk.finish("pydantic-ai")
