"""A ticket has a random id, and closing it a second time is a `KeyError`."""

from uuid import uuid4

from agents import Agent, function_tool

TICKETS = {}


@function_tool
def open_ticket() -> dict:
    """Open a ticket."""
    ticket_id = str(uuid4())
    TICKETS[ticket_id] = {"queue": "first"}
    return {"ticket_id": ticket_id}


@function_tool
def close_ticket(ticket_id: str) -> dict:
    """Close a ticket."""
    if ticket_id not in TICKETS:
        return {"error": "There is no such ticket."}
    return {"was_in": TICKETS[ticket_id].pop("queue")}


desk = Agent(name="desk", model="gpt-4.1", tools=[open_ticket, close_ticket])
