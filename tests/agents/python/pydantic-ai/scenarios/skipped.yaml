turns:
  - user: A knife.
    model: [call: {add: {item: knife}}, call: {final_result: {count: 0}}]
    expect: [tool_failed: add, store_unchanged: true]
