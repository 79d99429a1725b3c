turns:
  - user: I want my money back.
    model: [call: {refund: {invoice: I-7, amount: 30}}]
    expect: [awaits_approval: refund]
  - deny: refund
    model: [say: I may not.]
    expect: [no_tool_errors: true, store_unchanged: true]
