store: {context: {items: [spoon, fork]}}
turns:
  - user: Take both out.
    model: [call: [remove: {item: spoon}, remove: {item: fork}]]
    expect: [awaits_approval: remove]
  - approve: [remove, remove]
    model: [call: {final_result: {count: 0}}]
    expect: [store: {context: {items: []}}]
