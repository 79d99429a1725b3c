turns:
  - user: Please refund A1.
    model:
      - call: {refund: {order: A1}}
      - say: I have paid back {{ last_result.amount }} dollars.
    expect:
      - store: {refunds: [{order: A1, amount: 20}]}
      - store_changes: [/refunds/*]
