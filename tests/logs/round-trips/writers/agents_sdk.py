"""The OpenAI Agents SDK. The argument names the instrumentation."""

import asyncio

import agents
import desk
from agents import Agent, Runner, function_tool

# Its default processor uploads.
agents.set_trace_processors([])
agents.set_tracing_disabled(False)
if desk.INSTRUMENTATION == "openinference":
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
elif desk.INSTRUMENTATION == "openllmetry":
    from opentelemetry.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
elif desk.INSTRUMENTATION == "mlflow":
    desk.mlflow.openai.autolog()

clerk = Agent(name="clerk", instructions=desk.CLERK).as_tool("ask_clerk", "Ask for a price.")
billing = Agent(
    name="billing", instructions=desk.BILLING, tools=[clerk, function_tool(desk.refund, needs_approval=True)]
)
triage = Agent(name="triage", instructions=desk.TRIAGE, tools=[function_tool(desk.lookup)], handoffs=[billing])
results = []


async def hear(text):
    agent, history = (results[-1].last_agent, results[-1].to_input_list()) if results else (triage, [])
    results.append(await Runner.run(agent, [*history, {"role": "user", "content": text}]))


async def decide(approves):
    state = results[-1].to_state()
    (state.approve if approves else state.reject)(results[-1].interruptions[0])
    results.append(await Runner.run(results[-1].last_agent, state))


async def write_title(text):
    await Runner.run(Agent(name="titles", instructions=desk.TITLE), text)


asyncio.run(desk.talk(hear, decide, write_title))
if desk.INSTRUMENTATION == "none":
    desk.save("agents-sdk.items", results[-1].to_input_list())
desk.finish("agents-sdk")
