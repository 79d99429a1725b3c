format: 1
name: pydantic-ai
agent: {python: "agent:seller", context: "agent:Basket"}
