# Found by `runthrough explore`: the second of two confirmations in one step had no request to confirm.
name: fault-confirmed-twice
description: A script throws
tags: [found]
adversarial: true
start: returns
store:
  order_id: FH-20731
turns:
  - user: Please go on.
    model:
      - call: {request_return: {line_ids: [L1], reason: too_large}}
      - call: [{confirm_refund: {}}, {confirm_refund: {}}]
    expect:
      - state_is: triage
      - tool_call_count: {tool: confirm_refund, min: 2, max: 2}
      - store: {returned: {FH-20731: {$present: true}}}
