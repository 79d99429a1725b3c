turns:
  - user: What did I pay?
    model:
      - call: transfer_to_accounts
      - call: {get_invoice: {invoice: I-7}}
      - say: You paid 30.
    expect:
      - path_is: [desk, accounts]
      - tool_result: {tool: get_invoice, result: {paid: 30}}
      - no_tool_errors: true
      - store_unchanged: true
      - content_includes: "30"
