"""An agent on a vendor's own client: official_client.py openai|responses|anthropic|gemini|interactions whole|stream."""

import json
import sys

SYSTEM = "You track parcels."
SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}}
vendor, streams = sys.argv[1], sys.argv[2] == "stream"
history = []
previous = None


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


def responses_round():
    import openai

    global previous
    request = {
        "model": "any",
        "instructions": SYSTEM,
        "input": history,
        "previous_response_id": previous,
        "tools": [{"type": "function", "name": "track", "parameters": SCHEMA}],
    }
    client = openai.OpenAI(_strict_response_validation=True)
    if streams:
        with client.responses.stream(**request) as stream:
            answer = stream.get_final_response()
    else:
        answer = client.responses.create(**request)
    previous = answer.id
    calls = [item for item in answer.output if item.type == "function_call"]
    history[:] = [
        {"type": "function_call_output", "call_id": call.call_id, "output": track(json.loads(call.arguments))}
        for call in calls
    ]
    return None if calls else answer.output_text


def gemini_round():
    from google import genai

    def track(parcel: str) -> dict:
        return {"parcel": parcel, "city": "Zürich"}

    with genai.Client() as client:
        chat = client.chats.create(model="any", config={"system_instruction": SYSTEM, "tools": [track]})
        if not streams:
            return chat.send_message(history[-1]["content"]).text
        parts = [part for chunk in chat.send_message_stream(history[-1]["content"]) for part in chunk.parts]
    last_call = max(index for index, part in enumerate(parts) if part.function_call)
    return "".join(part.text for part in parts[last_call + 1 :])


def interactions_round():
    from google import genai

    global previous
    said = [step if "type" in step else {"type": "text", "text": step["content"]} for step in history]
    request = {"model": "any", "system_instruction": SYSTEM, "input": said, "previous_interaction_id": previous}
    request["tools"] = [{"type": "function", "name": "track", "parameters": SCHEMA}]
    with genai.Client(http_options={"retry_options": {"attempts": 1}}) as client:
        if streams:
            events = list(client.interactions.create(**request, stream=True))
            deltas = [event.delta for event in events if event.event_type == "step.delta"]
            answer, text = events[-1].interaction, "".join(delta.text for delta in deltas if delta.type == "text")
        else:
            answer = client.interactions.create(**request)
            text = answer.output_text
    previous = answer.id
    calls = [step for step in answer.steps if step.type == "function_call"]
    history[:] = [{"type": "function_result", "call_id": call.id, "result": track(call.arguments)} for call in calls]
    return None if answer.status == "requires_action" else text


ROUNDS = {
    "openai": openai_round,
    "responses": responses_round,
    "anthropic": anthropic_round,
    "gemini": gemini_round,
    "interactions": interactions_round,
}

for line in sys.stdin:
    history.append({"role": "user", "content": json.loads(line)["user"]})
    reply = None
    try:
        while reply is None:
            reply = ROUNDS[vendor]()
    except Exception as error:  # noqa: BLE001
        reply = f"{type(error).__name__}: {error}"
    print(json.dumps({"reply": reply}))
