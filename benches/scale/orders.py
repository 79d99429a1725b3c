"""The agent of the benchmark for a search."""

import json
from pathlib import Path

from agents import Agent, function_tool

ORDERS = json.loads(Path(__file__).with_name("orders.json").read_text())


@function_tool
def add_note(order_id: str) -> str:
    """Note that the customer asked after an order."""
    if order_id not in ORDERS:
        return "Error: there is no such order."
    ORDERS[order_id]["notes"] += 1
    return "It is noted."


desk = Agent(name="desk", model="gpt-4.1", tools=[add_note])
