"""Logs of the vendors' own clients. The argument names one."""

import json
import sys

from desk import PROMPT, SCHEMA, TOOLS, lookup, refund, run, save, talk


def chat():
    from openai import OpenAI

    messages = [{"role": "system", "content": PROMPT}]
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]

    def answer(text):
        messages.append({"role": "user", "content": text})
        while True:
            reply = OpenAI().chat.completions.create(model="gpt-6-luna", messages=messages, tools=tools)
            messages.append(reply.choices[0].message.model_dump())
            if not messages[-1]["tool_calls"]:
                return messages[-1]["content"]
            for call in messages[-1]["tool_calls"]:
                result, _ = run(call["function"]["name"], json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    return answer, {"messages": messages, "tools": tools}


def openai():
    answer, example = chat()
    talk(answer)
    save("openai.json", example["messages"])
    save("fine-tuning.jsonl", example)


def anthropic():
    from anthropic import Anthropic

    messages, tools = [], [{"name": name, "input_schema": SCHEMA} for name in TOOLS]

    def answer(text):
        messages.append({"role": "user", "content": text})
        while True:
            asked = {"model": "claude", "max_tokens": 99, "system": PROMPT, "messages": messages, "tools": tools}
            reply = Anthropic().messages.create(**asked)
            messages.append({"role": "assistant", "content": [block.model_dump() for block in reply.content]})
            call = reply.content[-1]
            if call.type == "text":
                return call.text
            result, failed = run(call.name, call.input)
            block = {"type": "tool_result", "tool_use_id": call.id, "content": result, "is_error": failed}
            messages.append({"role": "user", "content": [block]})

    talk(answer)
    save("anthropic.json", {"system": PROMPT, "messages": messages, "tools": tools})


def gemini():
    from google import genai

    client = genai.Client()
    session = client.chats.create(model="gemini-flash-latest", config={"tools": [lookup, refund]})
    talk(lambda text: session.send_message(text).text)
    save("gemini.json", [content.model_dump(mode="json") for content in session.get_history()])


def bedrock():
    from langchain_aws.chat_models.bedrock_converse import _messages_to_bedrock

    save("bedrock.json", _messages_to_bedrock(graph())[0])


def graph():
    from langchain_openai import ChatOpenAI
    from langgraph.prebuilt import ToolNode, create_react_agent

    tools = ToolNode([lookup, refund], handle_tool_errors=True)
    agent, messages = create_react_agent(ChatOpenAI(model="gpt-5.4-mini"), tools), []

    def answer(text):
        messages[:] = agent.invoke({"messages": [*messages, ("user", text)]})["messages"]
        return messages[-1].text

    talk(answer)
    return messages


def langchain():
    from langchain_core.load import dumps
    from langchain_core.messages import messages_to_dict

    messages = graph()
    save("langchain.json", [message.model_dump() for message in messages])
    save("langchain-dict.json", messages_to_dict(messages))
    save("langchain-dumps.json", dumps({"messages": messages}))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
