name: order-found
turns:
  - user: I have a question about order K7.
    model:
      - call: {find_order: {id: K7}}
      - transition: Found
      - say: That is the kettle. How can I help?
    expect:
      - tools_called: find_order
      - state_is: review
      - store: {refunds: {$length: 0}}
