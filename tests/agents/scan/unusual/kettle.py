"""One tool throws while the kettle is empty, and never ends once it is full."""

from agents import Agent, function_tool

KETTLE = {}


@function_tool
def fill() -> str:
    """Fill the kettle."""
    KETTLE["water"] = True
    return "It is full."


@function_tool
async def boil() -> str:
    """Boil the water."""
    while KETTLE["water"]:
        pass
    return "It has boiled dry."


desk = Agent(name="desk", model="gpt-4.1", tools=[fill, boil])
