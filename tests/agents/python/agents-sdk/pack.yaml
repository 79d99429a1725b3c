format: 1
name: agents-sdk
agent: {python: "agent:desk", context: "agent:Guest"}
side_requests:
  - {for: {system: {$contains: about a hotel}}, say: "yes"}
