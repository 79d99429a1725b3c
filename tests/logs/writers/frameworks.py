"""Logs of agent frameworks. The argument names one."""

import json
import sys

from desk import PROMPT, lookup, refund, save, talk


def responses():
    from agents import Agent, Runner, function_tool

    clerk = Agent(name="Refunds", instructions=PROMPT, tools=[function_tool(lookup), function_tool(refund)])
    agent, history = Agent(name="Triage", instructions="Route.", handoffs=[clerk]), []

    def answer(text):
        nonlocal agent, history
        result = Runner.run_sync(agent, [*history, {"role": "user", "content": text}])
        agent, history = result.last_agent, result.to_input_list()
        return result.final_output

    talk(answer)
    save("responses.json", history)


def adk():
    import asyncio

    from google.adk.agents import Agent
    from google.adk.runners import InMemoryRunner
    from google.genai import types

    def tell_the_model(tool, args, tool_context, error):
        return {"error": str(error)}

    model = "gemini-flash-latest"
    clerk = Agent(name="refunds", model=model, tools=[lookup, refund], on_tool_error_callback=tell_the_model)
    runner, ids = (
        InMemoryRunner(Agent(name="triage", model=model, sub_agents=[clerk])),
        {"user_id": "u", "session_id": "s"},
    )
    runner.auto_create_session = True
    talk(lambda text: list(runner.run(**ids, new_message=types.UserContent(text)))[-1].content.parts[0].text)
    session = asyncio.run(runner.session_service.get_session(app_name=runner.app_name, **ids))
    save("adk.json", session.model_dump_json(by_alias=True, exclude_none=True))


def pydantic_ai():
    from pydantic_ai import Agent, ModelRetry

    agent, history = Agent("openai:gpt-6-luna", instructions=PROMPT, tools=[lookup], name="desk"), []

    @agent.tool_plain(name="refund")
    def retrying(order: str) -> dict:
        raise ModelRetry("the gateway is down")

    def answer(text):
        result = agent.run_sync(text, message_history=history)
        history[:] = result.all_messages()
        save("pydantic-ai.json", json.loads(result.all_messages_json()))
        return result.output

    talk(answer)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
