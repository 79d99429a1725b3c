format: 1
name: rust-functions
store: {seats: 3}
workflow:
  entry: selling
  states:
    selling: {prompt: Sell seats., tools: [reserve]}
tools:
  reserve:
    description: Reserve seats.
    parameters: {type: object, properties: {seats: {type: integer}}, required: [seats]}
