"""ADK runs the callback before it sees that an argument is missing."""

from google.adk.agents import Agent


def waive_fee(amount: int) -> dict:
    """Waive a late fee."""
    return {"waived": amount}


def cap_waivers(tool, args, tool_context):
    return {"error": "That is too much."} if args["amount"] > 20 else None


desk = Agent(name="desk", model="gemini-2.5-flash", tools=[waive_fee], before_tool_callback=cap_waivers)
