from agents import Agent, function_tool
from gym import TOOLS

desk = Agent(name="desk", model="gpt-4.1", tools=[function_tool(tool) for tool in TOOLS])
