"""What every writer shares: two tools, of which one fails, and the turns of the conversation."""

import json
import os
import sys
from pathlib import Path

PROMPT = "Refund orders."
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}


def lookup(order: str) -> dict:
    """Find an order."""
    return {"order": order, "total": 20}


def refund(order: str) -> dict:
    """Pay an order back."""
    raise RuntimeError("the gateway is down")


TOOLS = {"lookup": lookup, "refund": refund}


def run(name, arguments):
    """The result as text, and whether it is an error."""
    try:
        return json.dumps(TOOLS[name](**arguments)), False
    except RuntimeError as error:
        return f"Error: {error}", True


def talk(answer):
    for line in sys.stdin:
        print(json.dumps({"reply": answer(json.loads(line)["user"])}), flush=True)


def save(name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    Path(os.environ.get("LOGS", ".."), name).write_text(text.rstrip() + "\n")
