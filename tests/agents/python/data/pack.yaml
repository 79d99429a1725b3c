format: 1
name: data
agent: {python: "agent:desk"}
