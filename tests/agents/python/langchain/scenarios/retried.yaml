turns:
  - user: Call home.
    model: [call: {dial: {number: "1"}}]
    expect: [awaits_approval: dial]
  - approve: dial
    model: [call: {Outcome: {is_connected: true}}]
    expect:
      - tool_failed: dial
      - tools_called: {tools: [dial], max_calls: 1}
      - store: {context: {tries: 2}}
      - json_path: {expression: is_connected, expected: true}
expect: [path_is: [model, tools, model]]
