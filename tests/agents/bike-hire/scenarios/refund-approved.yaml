turns:
  - user: I want my money back.
    model: [call: {refund: {invoice: I-7, amount: 30}}]
    expect: [awaits_approval: refund, store_unchanged: true]
  - approve: refund
    model: [say: It is on its way.]
    expect:
      - tools_called: {tools: [refund], max_calls: 1}
      - store: {REFUNDS: [{amount: 30}]}
      - content_includes: on its way
