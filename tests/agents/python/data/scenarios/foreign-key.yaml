store: {ledger.db: {bills: []}}
turns:
  - user: Pay bill 1.
    model: [call: {pay: {number: 1}}, say: I cannot.]
    expect: [tool_failed: {tool: pay}, store: {ledger.db: {entries: []}}]
