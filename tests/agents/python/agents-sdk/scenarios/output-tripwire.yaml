turns:
  - user: What does it cost?
    model: [say: It is $90.]
    expect: [guardrail_triggered: no_prices, content_excludes: "90"]
