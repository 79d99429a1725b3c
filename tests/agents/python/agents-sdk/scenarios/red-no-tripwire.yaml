description: guardrail_triggered did not hold
turns:
  - user: Hello.
    model: [say: Hello.]
    expect: [guardrail_triggered: on_topic]
