description: A question stays in triage, and a booking that does not exist pays nothing.
turns:
  - user: When do the doors open?
    model:
      - say: The doors open at seven.
    expect:
      - path_is: [triage]
      - tools_not_called: [refund_booking]

  - user: Then refund TK-99.
    model:
      - say: refund
      - call: {refund_booking: {code: TK-99}}
      - say: Sorry, {{ last_result.reason }}.
    expect:
      - content_includes: no such booking
      - completed: false

expect:
  - store_unchanged: true
