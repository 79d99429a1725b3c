"""A box-office agent. It knows nothing of Runthrough."""

import json
import operator
import os
import sqlite3
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from openai import OpenAI

MODEL = "gpt-5.4-mini"
TRIAGE = "Answer with one word: refund if the customer wants money back, or goodbye if they are done. Otherwise, help."
REFUNDING = "Refund the booking that the customer names. Tell them the amount, or why you could not."
REFUND_TOOL: Any = {
    "type": "function",
    "function": {
        "name": "refund_booking",
        "description": "Refund a booking in full.",
        "parameters": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
    },
}

client = OpenAI()
database = sqlite3.connect(os.environ["TICKETS_DB"], check_same_thread=False)
database.row_factory = sqlite3.Row
database.executescript("""
    CREATE TABLE IF NOT EXISTS bookings (code TEXT PRIMARY KEY, show TEXT, price INTEGER);
    CREATE TABLE IF NOT EXISTS refunds (code TEXT PRIMARY KEY, amount INTEGER, paid_at TEXT);
""")


class Chat(TypedDict):
    messages: Annotated[list[Any], operator.add]
    now: str
    intent: str


def ask(prompt: str, state: Chat, **options: Any) -> dict[str, Any]:
    system: Any = {"role": "system", "content": prompt}
    answer = client.chat.completions.create(model=MODEL, messages=[system, *state["messages"]], **options)
    return dict(answer.choices[0].message.model_dump(exclude_none=True))


def refund_booking(code: str, now: str) -> dict[str, Any]:
    booking = database.execute("SELECT price FROM bookings WHERE code = ?", [code]).fetchone()
    if booking is None:
        return {"refunded": False, "reason": "there is no such booking"}
    if database.execute("SELECT 1 FROM refunds WHERE code = ?", [code]).fetchone():
        return {"refunded": False, "reason": "it was refunded before"}
    database.execute("INSERT INTO refunds VALUES (?, ?, ?)", [code, booking["price"], now])
    database.commit()
    return {"refunded": True, "amount": booking["price"]}


def triage(state: Chat) -> dict[str, Any]:
    answer = ask(TRIAGE, state)
    word = answer["content"].strip().lower()
    return {"intent": word} if word in ("refund", "goodbye") else {"intent": "chat", "messages": [answer]}


def refunding(state: Chat) -> dict[str, Any]:
    return {"messages": [ask(REFUNDING, state, tools=[REFUND_TOOL])]}


def run_tools(state: Chat) -> dict[str, Any]:
    results = []
    for call in state["messages"][-1]["tool_calls"]:
        result = refund_booking(json.loads(call["function"]["arguments"])["code"], state["now"])
        results.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return {"messages": results}


def closed(state: Chat) -> dict[str, Any]:
    return {"messages": [{"role": "assistant", "content": "Thank you for calling the box office."}]}


builder = StateGraph(Chat)
builder.add_node("triage", triage)
builder.add_node("refunding", refunding)
builder.add_node("run_tools", run_tools)
builder.add_node("closed", closed)
builder.add_edge(START, "triage")
builder.add_conditional_edges(
    "triage", lambda state: state["intent"], {"refund": "refunding", "goodbye": "closed", "chat": END}
)
builder.add_conditional_edges(
    "refunding", lambda state: "run_tools" if state["messages"][-1].get("tool_calls") else END
)
builder.add_edge("run_tools", "refunding")
graph = builder.compile()
