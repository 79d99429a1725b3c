turns:
  - user: I would like a refund for the "blue" mug.
    expect:
      - content_includes: $20
      - path_is: [Triage, Returns, Triage]
      - store: {refunds: [{amount: 20}]}
  - user: That is all.
    expect:
      - completed: true
