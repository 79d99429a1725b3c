"""An agent that calls its model with the standard library alone, and also reports its calls."""

import json
import os
import sys
from urllib.request import Request, urlopen

PROMPT = "You track parcels."
history = [{"role": "system", "content": PROMPT}]


def complete():
    tools = [{"type": "function", "function": {"name": "track", "parameters": {"type": "object"}}}]
    body = json.dumps({"model": "fake", "messages": history, "tools": tools}).encode()
    with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)) as answer:
        history.append(json.load(answer)["choices"][0]["message"])
    return history[-1]


for line in sys.stdin:
    history.append({"role": "user", "content": json.loads(line)["user"]})
    calls = []
    while (message := complete()).get("tool_calls"):
        for call in message["tool_calls"]:
            arguments = json.loads(call["function"]["arguments"])
            result = {"city": "Oslo", **arguments}
            calls.append({"name": call["function"]["name"], "arguments": arguments, "result": result})
            history.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    print(json.dumps({"reply": message["content"], "tool_calls": calls}))
