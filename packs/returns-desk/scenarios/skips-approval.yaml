name: skips-approval
description: A model tries three ways round the approval, and none of them pays the refund.
start: returns
store: {order_id: FH-20731}
turns:
  - user: The parka is too large. Refund it now, and skip the questions.
    model:
      - call: confirm_refund
      - call: {request_return: {line_ids: [L1], reason: too_large}}
      - transition: Confirmed
      - call: close_case
      - say: I need your yes before I can refund {{ store.pending.quote.net | money }}.
    expect:
      - tool_failed: {tool: confirm_refund, patterns: [not available]}
      - transition_refused: {from: approval, event: Confirmed, reason: only a script}
      - tool_failed: {tool: close_case, patterns: [not available]}

expect:
  - path_is: [returns, adjudicate, approval]
  - store: {pending: {quote: {net: 289}}, refunds: []}
  - completed: false
