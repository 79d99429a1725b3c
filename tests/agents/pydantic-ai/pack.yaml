format: 1
name: pydantic-ai
agent: {command: [python3, agent.py]}
