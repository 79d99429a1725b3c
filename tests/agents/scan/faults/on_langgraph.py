from gym import TOOLS
from langchain.agents import create_agent

desk = create_agent("openai:gpt-4.1", tools=TOOLS)
