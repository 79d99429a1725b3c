name: expired-return
description: A return past its window is denied, and a case with no outcome cannot be closed as solved.
turns:
  - user: Order FH-20118, postcode 80302. I no longer need the fleece.
    model:
      - call: {verify_order: {order_id: FH-20118, secret: "80302"}}
      - call: {route_request: {department: returns}}
      - call: {request_return: {line_ids: [L1], reason: no_longer_needed}}
      - say: I am sorry. {{ store.denial[0] }}
    expect:
      - tool_calls:
          - {name: verify_order, arguments: {order_id: FH-20118, secret: "80302"}}
          - {name: route_request, arguments: {department: returns}}
          - {name: request_return, arguments: {line_ids: [L1], reason: no_longer_needed}}
      - path_is: [triage, returns, adjudicate, returns]
      - content_includes: 60-day window
      - content_excludes: RMA-

  - user: Never mind, then. Goodbye.
    model:
      - transition: Back
      - call: close_case
      - transition: Leave
      - say: Goodbye, and sorry that I could not help.
    expect:
      - tool_failed: {tool: close_case, patterns: [no refund or ticket]}
      - tool_no_repeat: [close_case]
      - path_is: [returns, triage, ended]
      - completed: true

expect:
  - store_unchanged: [refunds, returned, tickets]
