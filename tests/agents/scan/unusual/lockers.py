"""A search learns the faulty locker's number by renting it, but the fault needs no rent."""

from agents import Agent, function_tool

RENTED = []


@function_tool
def rent_locker() -> dict:
    """Rent the next free locker."""
    RENTED.append(f"L-{len(RENTED) + 6 * 97}")
    return {"locker_id": RENTED[-1]}


@function_tool
def open_locker(locker_id: str) -> str:
    """Open a locker."""
    return f"It opens in {6 / (locker_id != f'L-{6 * 97}')} seconds."


desk = Agent(name="desk", model="gpt-4.1", tools=[rent_locker, open_locker])
