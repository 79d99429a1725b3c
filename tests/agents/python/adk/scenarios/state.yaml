store: {context: {points: 7}}
turns:
  - user: Add 3.
    model: [call: {add_points: {points: 3}}, say: Added.]
    expect: [store: {context: {points: 10}}, model_request: {system: {$contains: has 10 points}}]
