turns:
  - user: Sum up, and tell the porter.
    model: [call: summarise, say: one, say: two, say: three, call: leave_message, say: Done.]
    expect:
      - tool_result: {tool: summarise, result: [two, three, one]}
      - tool_result: {tool: leave_message, result: 200}
