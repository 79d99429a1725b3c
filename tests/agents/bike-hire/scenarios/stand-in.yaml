tools:
  hire:
    results: [error: The lock is jammed., result: {hired: B-5}]
turns:
  - user: B-1, please.
    model: [call: {hire: {bike: B-1}}, say: The lock is jammed.]
    expect: [tool_failed: hire]
  - user: Try again.
    model: [call: {hire: {bike: B-1}}, say: Take B-5.]
    expect:
      - tool_result: {tool: hire, result: {hired: B-5}}
      - every_model_request: {tools: {$contains: hire}}
      - model_request: {messages: {$contains: {role: tool, text: {$contains: B-5}}}}
expect: [store_unchanged: true]
