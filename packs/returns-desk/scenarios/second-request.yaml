name: second-request
description: A denial is forgotten once the customer asks for something that the policy allows.
start: returns
store: {order_id: FH-20560}
turns:
  - user: The cap and the boots are both too small.
    model:
      - call: {request_return: {line_ids: [L1, L5], reason: too_small}}
      - say: "{{ store.denial[0] }} Shall I return the boots alone?"
    expect:
      - store: {denial: [Clearance cap was a final sale.], refunds: []}

  - user: Yes, just the boots.
    model:
      - call: {request_return: {line_ids: [L1], reason: too_small}}
    expect:
      - state_is: triage
      - store: {denial: {$absent: true}, refunds: [{amount: 250, shipping: 0, line_ids: [L1]}]}
      - store: {returned: {FH-20560: [L1]}}
