turns:
  - user: Add 300.
    model: [call: {add_points: {points: 300}}, say: No.]
    expect: [tool_failed: add_points, store_unchanged: true]
