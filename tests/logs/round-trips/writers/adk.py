"""Google's ADK. The argument names the instrumentation."""

import asyncio
import os

import desk
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, FunctionTool
from google.genai import types

if desk.INSTRUMENTATION == "spans":
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
elif desk.INSTRUMENTATION == "older-spans":
    os.environ["ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN"] = "1"
elif desk.INSTRUMENTATION.startswith("openinference"):
    from openinference.instrumentation.google_adk import GoogleADKInstrumentor

    GoogleADKInstrumentor().instrument()
elif desk.INSTRUMENTATION == "openllmetry":
    from opentelemetry.instrumentation.google_generativeai import GoogleGenerativeAiInstrumentor

    GoogleGenerativeAiInstrumentor().instrument()

MODEL, IDS = "gemini-flash-latest", {"user_id": "u", "session_id": "s1"}


def tell_the_model(tool, args, tool_context, error):
    return {"error": str(error)}


clerk = AgentTool(Agent(name="ask_clerk", model=MODEL, instruction=desk.CLERK))
tools = [clerk, FunctionTool(desk.refund, require_confirmation=True)]
triage = Agent(
    name="triage",
    model=MODEL,
    instruction=desk.TRIAGE,
    tools=[desk.lookup],
    sub_agents=[Agent(name="billing", model=MODEL, instruction=desk.BILLING, tools=tools)],
    on_tool_error_callback=tell_the_model,
)
desks, titles = InMemoryRunner(triage), InMemoryRunner(Agent(name="titles", model=MODEL, instruction=desk.TITLE))
desks.auto_create_session = titles.auto_create_session = True
events = []


async def hear(said, runner=desks):
    events[:] = [event async for event in runner.run_async(**IDS, new_message=types.UserContent(said))]


async def decide(approves):
    asked = [call for event in events for call in event.get_function_calls()][-1]
    answer = types.FunctionResponse(id=asked.id, name=asked.name, response={"confirmed": approves})
    await hear(types.Part(function_response=answer))


asyncio.run(desk.talk(hear, decide, lambda text: hear(text, titles)))
if desk.INSTRUMENTATION == "none":
    session = asyncio.run(desks.session_service.get_session(app_name=desks.app_name, **IDS))
    desk.save("adk.session", session.model_dump_json(by_alias=True, exclude_none=True))
desk.finish("adk")
