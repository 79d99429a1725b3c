turns:
  - user: I want a lot of money back.
    model: [call: {refund: {invoice: I-7, amount: 300}}]
    expect: [awaits_approval: refund]
  - approve: {refund: {invoice: I-7, amount: 10}}
    model: [say: You get 10.]
    expect:
      - tool_result: {tool: refund, result: {refunded: 10}}
      - store: {REFUNDS: [{amount: 10}]}
