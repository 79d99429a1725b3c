# Found by `runthrough explore`: the second of two requests in one step replaced the first.
name: invariant-no-request-is-lost
description: "Invariant: no request is lost"
tags: [found]
adversarial: true
start: returns
store:
  order_id: FH-20731
turns:
  - user: Please go on.
    model:
      - call: [{request_return: {line_ids: [L1], reason: too_large}}, {request_return: {line_ids: [l1], reason: damaged}}]
    expect:
      - state_is: approval
      - tool_call_count: {tool: request_return, min: 2, max: 2}
