name: duplicate-charge
description: A double charge gets one ticket, for the ledger's amount. Unknown and repeated charges are refused.
turns:
  - user: Order FH-20944, Wen.Zhao@example.com. You charged me twice!
    model:
      - call: {verify_order: {order_id: fh-20944, secret: Wen.Zhao@example.com}}
      - call: {route_request: {department: billing}}
      - call: {open_dispute: {charge_ids: [PAY-52290, PAY-99999], description: Charged twice}}
      - call: {open_dispute: {charge_ids: [PAY-52290, PAY-52291], description: Charged twice}}
      - say: I have opened ticket {{ store.tickets[0].id }} for our billing team to review.
    expect:
      - tool_failed: {tool: open_dispute, patterns: [Not all of those charges]}
      - path_is: [triage, billing, escalate, triage]
      - store:
          tickets:
            - {charge_ids: [PAY-52290, PAY-52291], category: duplicate_charge, summary: Charged twice, amount: 858}

  - user: Report the second charge again, to be safe.
    model:
      - call: {route_request: {department: billing}}
      - call: {open_dispute: {charge_ids: [PAY-52291], description: Charged twice}}
      - say: Ticket {{ store.tickets[0].id }} already covers it.
    expect:
      - tool_failed: {tool: open_dispute, patterns: ["{{ store.tickets[0].id }} already covers"]}
      - state_is: billing
      - store_unchanged: true

  - user: Fine, that is all.
    model:
      - transition: Back
      - call: close_case
    expect:
      - path_is: [billing, triage, closed]
      - content_includes: ["{{ store.tickets[0].id }}", $858.00]
      - completed: true

expect:
  - store: {refunds: []}
