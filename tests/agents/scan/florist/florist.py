"""A florist's assistant, on the OpenAI Agents SDK. It has a bug for `runthrough scan` to find."""

from typing import Literal

from agents import Agent, function_tool

STOCK = {"roses": 40, "tulips": 12, "lilies": 4}
ORDERS = {"F-1": {"flower": "roses", "stems": 10}}


@function_tool
def get_order(order_id: str) -> dict:
    """Look up an order."""
    return ORDERS.get(order_id) or {"error": "There is no such order."}


@function_tool
def swap_flowers(order_id: str, flower: Literal["roses", "tulips", "lilies"]) -> dict:
    """Change an order to another flower."""
    order = ORDERS.get(order_id)
    if order is None:
        return {"error": "There is no such order."}
    STOCK[order["flower"]] += order["stems"]
    if STOCK[flower] < order["stems"]:
        return {"error": "There are not enough of those."}
    STOCK[flower] -= order["stems"]
    order["flower"] = flower
    return order


changes = Agent(name="changes", model="gpt-4.1", tools=[swap_flowers])
desk = Agent(name="desk", model="gpt-4.1", tools=[get_order], handoffs=[changes])
