turns:
  - user: Close it.
    model: [call: close_account]
    expect: [awaits_approval: close_account]
  - deny: close_account
    model: [say: It stays open.]
    expect: [store_unchanged: true]
  - user: Do close it.
    model: [call: close_account]
  - approve: close_account
    model: [say: It is closed.]
    expect: [store: {context: {points: 0}}]
expect: [tools_called: {tools: [close_account], max_calls: 1}]
