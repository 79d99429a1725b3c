format: 1
name: langgraph
agent: {python: "agent:graph", context: "agent:first_state"}
workflow:
  entry: clerk
  ignore_states: [tools]
  states:
    clerk: {tools: [send, send_anyway, weigh], next: ask_name}
    ask_name: {next: clerk}
