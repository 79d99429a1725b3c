turns:
  - user: Please refund B2.
    model:
      - call: {refund: {order: B2}}
      - say: I cannot find that order.
    expect:
      - tool_failed: {tool: refund, patterns: no order B2}
      - store_unchanged: true
