turns:
  - user: Call home.
    model: [call: {dial: {number: "1"}}]
  - deny: dial
    model: [call: {Outcome: {is_connected: false}}]
    expect: [store_unchanged: true, no_tool_errors: true]
