format: 1
name: adk-workflow
agent: {python: "agent:flow"}
workflow:
  entry: sort
  ignore_states: [flow]
  states:
    sort: {next: [repairs, greeter]}
    repairs: {}
    greeter: {}
