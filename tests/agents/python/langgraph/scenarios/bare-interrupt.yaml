turns:
  - user: Send A.
    model: [call: {send: {letter: A}}]
    expect: [awaits_approval: send]
  - deny: send
    model: [call: {send: {letter: B}}]
    expect: [no_tool_errors: true, store_unchanged: true, awaits_approval: send]
  - approve: {send: {letter: C}}
    model: [say: Sent.]
    expect: [store: {SENT: [C]}]
expect: [tools_called: {tools: [send], max_calls: 1}]
