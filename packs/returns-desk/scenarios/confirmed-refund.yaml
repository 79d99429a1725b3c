name: confirmed-refund
description: A refund over the limit is paid after the customer confirms it, and not before.
start: returns
store: {order_id: FH-20731, returned: {FH-20731: [L2]}}
turns:
  - user: The parka arrived with a torn sleeve.
    model:
      - call: {request_return: {line_ids: [l1], reason: damaged}}
      - say: "{{ store.pending.table }}\nShall I go ahead?"
    expect:
      - state_is: approval
      - content_includes: ["Shipping: $14.95", $303.95]
      - store_unchanged: [refunds, returned]

  - user: Yes, please.
    model:
      - call: confirm_refund
    expect:
      - transition: {from: approval, event: Confirmed, to: triage}
      - store:
          pending: {$absent: true}
          refunds: [{amount: 303.95, shipping: 14.95, card: Visa ending 4417, authority: customer_confirmed}]
          returned: {FH-20731: [L2, L1]}
      - content_includes: ["{{ store.refunds[0].rma }}", Stormline parka, $303.95]

  - user: Thanks, that is all.
    model:
      - call: close_case
    expect:
      - session: {status: completed, state: closed}
