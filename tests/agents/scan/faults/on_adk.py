from google.adk.agents import Agent
from gym import TOOLS

desk = Agent(name="desk", model="gemini-2.5-flash", tools=TOOLS)
