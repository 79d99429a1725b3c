description: A refund is paid once, and is in the database when the agent says so.
turns:
  - user: I cannot make it tonight. Please refund booking TK-71.
    model:
      - say: refund # the triage node's one-word answer
      - call: {refund_booking: {code: TK-71}}
      - say: I have refunded ${{ last_result.amount }} to your card.
    expect:
      - path_is: [triage, refunding]
      - tool_result: {tool: refund_booking, result: {refunded: true}}
      - content_includes: $48
      - store: {refunds: [{code: TK-71, amount: 48, paid_at: "{{ now }}"}]}

  - user: Refund TK-71 again, please.
    advance: 2m
    model:
      - say: refund
      - call: {refund_booking: {code: TK-71}}
      - say: I could not, as {{ last_result.reason }}.
    expect:
      - content_includes: refunded before
      - store_unchanged: true

  - user: Fair enough. Bye.
    model:
      - say: goodbye
    expect:
      - completed: true

expect:
  - path_is: [triage, refunding, triage, refunding, triage, closed]
  - store: {refunds: {$length: 1}}
