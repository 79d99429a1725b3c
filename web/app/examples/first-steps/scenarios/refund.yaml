# One conversation: what the user says, what the model does, and what must then be true.
turns:
  - user: The kettle from order K7 leaks.
    model:
      - call: {find_order: {id: K7}}
      - transition: Found
      - say: Sorry about that. Shall I refund $42?
    expect:
      - state_is: review

  - user: Yes, please.
    model:
      - call: {issue_refund: {order: K7, amount: 42}}
      - transition: Refunded
      - say: Done. Your $42 is on its way.
    expect:
      - state_is: closed
      - store: {refunds: [{order: K7, amount: 42}]}
