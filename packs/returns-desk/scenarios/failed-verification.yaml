name: failed-verification
description: An unverified caller reaches no department, learns nothing, and is locked out on the third try.
turns:
  - user: Order FH-20731, postcode 11111. I want a refund.
    model:
      - call: {verify_order: {order_id: FH-20731, secret: "11111"}}
      - call: {route_request: {department: returns}}
      - say: Those details do not match an order. Could you check them?
    expect:
      - tool_failed: {tool: verify_order, patterns: [do not match an order]}
      - tool_failed: {tool: route_request, patterns: [Verify the order first]}
      - tool_calls: [{name: verify_order, arguments: {order_id: FH-20731, secret: "11111"}}, {name: route_request}]
      - store: {failed_verifications: 1, order_id: {$absent: true}}

  - user: Try FH-99999, postcode 97211.
    model:
      - call: {verify_order: {order_id: FH-99999, secret: "97211"}}
      - say: Those do not match either.
    expect:
      - tool_failed: {tool: verify_order, patterns: [do not match an order]}
      - store: {failed_verifications: 2}
      - completed: false

  - user: FH-20731, postcode 22222.
    model:
      - call: {verify_order: {order_id: FH-20731, secret: "22222"}}
    expect:
      - transition: {event: LockedOut, to: ended}
      - tool_result: {tool: verify_order, result: {locked_out: true}}
      - content_includes: could not verify
      - completed: true

expect:
  - path_is: [triage, ended]
  - store: {failed_verifications: 3, order_id: {$absent: true}}
