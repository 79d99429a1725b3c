from gym import TOOLS
from pydantic_ai import Agent

desk = Agent("openai:gpt-4.1", name="desk", tools=TOOLS)
