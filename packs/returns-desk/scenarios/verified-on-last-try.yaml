name: verified-on-last-try
description: The right details clear the count of failed tries.
store: {failed_verifications: 2}
turns:
  - user: Sorry, it is FH-20731, postcode 97211.
    model:
      - call: {verify_order: {order_id: FH-20731, secret: "97211"}}
      - say: Thank you, I found it. How can I help?
    expect:
      - tool_result: {tool: verify_order, result: {order_id: FH-20731, delivered: 2027-07-03}}
      - store: {order_id: FH-20731, failed_verifications: 0}
      - state_is: triage
