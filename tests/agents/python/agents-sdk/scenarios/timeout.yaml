tools: {weather: {timeout: true}}
turns:
  - user: How is the weather?
    model: [call: weather, say: I cannot tell.]
    expect:
      - tool_failed: weather
      - model_request: {messages: {$contains: {role: tool, text: {$contains: timed out after 600}}}}
