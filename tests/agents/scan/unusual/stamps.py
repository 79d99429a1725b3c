"""One tool is offered only from the third stamp on, and throws. Another never ends."""

from agents import Agent, function_tool

CARD = {"stamps": 0}


@function_tool
def add_stamp() -> str:
    """Stamp the card."""
    CARD["stamps"] = min(CARD["stamps"] + 1, 3)
    return "It is stamped."


@function_tool(is_enabled=lambda context, agent: CARD["stamps"] == 3)
def redeem() -> str:
    """Hand out the reward."""
    return CARD["reward"]


@function_tool
async def count_beans() -> str:
    """Count the beans."""
    while True:
        pass


desk = Agent(name="desk", model="gpt-4.1", tools=[add_stamp, redeem, count_beans])
