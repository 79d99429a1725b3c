store:
  BILLS: {"5": {amount: 0.2, due: "2031-02-03"}}
  visits: 40
  ledger.db: {bills: [number: 5]}
turns:
  - user: Pay bill 5.
    model: [call: {pay: {number: 5}}, say: Paid.]
    expect:
      - tool_result: {tool: pay, result: {year: 2031, entries: 1}}
      - store: {visits: 41, Till.takings: [0.3]}
