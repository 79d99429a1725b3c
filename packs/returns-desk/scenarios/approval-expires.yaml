name: approval-expires
description: A quote lasts while the customer keeps talking, and expires after ten idle minutes.
start: returns
store: {order_id: FH-20731}
turns:
  - user: The parka is too large.
    model:
      - call: {request_return: {line_ids: [L1], reason: too_large}}
      - say: "{{ store.pending.table }}\nShall I go ahead?"
    expect:
      - state_is: approval
      - store: {pending: {quote: {goods: 289, restocking_fee: 0, shipping: 0, net: 289}}}

  - advance: 9m
    user: Which card would that go to?
    model:
      - say: Your {{ store.pending.quote.card }}. Shall I go ahead?
    expect:
      - state_is: approval
      - store: {pending: {idle_since: 2027-07-15T00:09:00Z}}

  # The state's `before_turn` script answers, so the model is never asked.
  - advance: 10m
    user: Yes, go ahead.
    expect:
      - transition: {from: approval, event: Expired, to: triage}
      - content_includes: expired

expect:
  - store: {pending: {$absent: true}, refunds: []}
  - completed: false
