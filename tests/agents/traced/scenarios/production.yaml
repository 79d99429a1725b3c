description: Stands for a day in production, on which the model repeats a call and no one notices.
turns:
  - user: Please refund A1.
    model:
      - call: {refund: {order: A1}}
      - call: {refund: {order: A1}}
      - say: A1 is refunded.
    expect:
      - content_includes: refunded
