"""An agent on a vendor's own client: official_client.py openai|anthropic whole|stream."""

import json
import sys

SYSTEM = "You track parcels."
SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}}
vendor, streams = sys.argv[1], sys.argv[2] == "stream"
history = []


def track(arguments):
    return json.dumps({"parcel": arguments["parcel"], "city": "Zürich"})


def openai_round():
    import openai

    request = {
        "model": "any",
        "messages": [{"role": "system", "content": SYSTEM}, *history],
        "tools": [{"type": "function", "function": {"name": "track", "parameters": SCHEMA}}],
    }
    completions = openai.OpenAI().chat.completions
    if streams:
        with completions.stream(**request, stream_options={"include_usage": True}) as stream:
            answer = stream.get_final_completion()
    else:
        answer = completions.create(**request)
    assert answer.usage is not None
    message = answer.choices[0].message
    history.append(message.model_dump(exclude_none=True))
    for call in message.tool_calls or []:
        history.append({"role": "tool", "tool_call_id": call.id, "content": track(json.loads(call.function.arguments))})
    return None if answer.choices[0].finish_reason == "tool_calls" else message.content


def anthropic_round():
    import anthropic

    request = {
        "model": "any",
        "max_tokens": 100,
        "system": SYSTEM,
        "messages": history,
        "tools": [{"name": "track", "input_schema": SCHEMA}],
    }
    messages = anthropic.Anthropic().messages
    if streams:
        with messages.stream(**request) as stream:
            answer = stream.get_final_message()
    else:
        answer = messages.create(**request)
    history.append({"role": "assistant", "content": answer.content})
    if answer.stop_reason != "tool_use":
        return answer.content[0].text
    calls = [block for block in answer.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": track(call.input)} for call in calls]
    history.append({"role": "user", "content": results})
    return None


for line in sys.stdin:
    history.append({"role": "user", "content": json.loads(line)["user"]})
    reply = None
    try:
        while reply is None:
            reply = openai_round() if vendor == "openai" else anthropic_round()
    except Exception as error:  # noqa: BLE001
        reply = f"{type(error).__name__}: {error}"
    print(json.dumps({"reply": reply}))
