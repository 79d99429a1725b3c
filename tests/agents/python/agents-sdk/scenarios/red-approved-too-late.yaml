description: no such call waits
turns:
  - user: A taxi, please.
    model: [call: {ask_porter: {input: A taxi.}}, call: order_taxi]
    expect: [awaits_approval: order_taxi]
  - user: Never mind.
    model: [say: Very well.]
  - approve: order_taxi
