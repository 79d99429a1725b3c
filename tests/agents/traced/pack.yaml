format: 1
name: traced
agent: {command: [python3, agent.py]}
