turns:
  - user: I was charged twice for A1.
    model:
      - call: transfer_to_billing
      - call: transfer_to_refunds
      - call: {refund: {order: A1, amount: 20}}
      - say: I have refunded A1.
    expect:
      - path_is: [triage, billing, refunds]
      - store: {refunds: [{order: A1, amount: 20}]}
      - no_tool_errors: true
      - model_request: {state: refunds, system: {$contains: Ada}, tools: [refund]}
  - user: Thank you.
    model:
      - say: You are welcome.
    expect:
      - every_model_request: {messages: {$contains: {role: user, text: {$contains: A1}}}}
