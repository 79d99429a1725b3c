invariants: [{name: one visit a call, python: "rules:one_visit_a_call"}]
turns:
  - user: Pay bill 1.
    model: [call: {pay: {number: 1}}, call: next_ticket, call: hang_up, say: Paid.]
    expect:
      - tool_result: {tool: pay, result: {entries: 1}}
      - store:
          $exact:
            BILLS: {"1": {amount: 9.9, due: "2027-01-01", status: paid}}
            SETTINGS: {api_key: {$contains: hidden}, supplier: {$present: true}}
            Till.takings: [10]
            Cloakroom: {coats: 1}
            visits: 1
            tickets: 1
            ledger.db: {bills: [number: 1], entries: [{bill: 1, amount: 2}]}
