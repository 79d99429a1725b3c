"""A desk that hands parcel questions to a second agent."""

import json
import sys

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.genai import types

MODEL = "gemini-flash-latest"


def track(parcel: str) -> dict:
    """Find a parcel."""
    return {"parcel": parcel, "city": "Oslo"}


tracking = Agent(name="tracking", model=MODEL, instruction="Track parcels.", tools=[track])
desk = Agent(name="desk", model=MODEL, instruction="Route the customer.", sub_agents=[tracking])
runner = InMemoryRunner(desk)
runner.auto_create_session = True

for line in sys.stdin:
    turn = json.loads(line)
    events = runner.run(user_id="user", session_id=turn["session"], new_message=types.UserContent(turn["user"]))
    answers = [event.content.parts[0].text for event in events if event.is_final_response()]
    print(json.dumps({"reply": answers[-1]}))
