side_requests:
  - {for: {system: {$contains: about a hotel}}, say: "no"}
turns:
  - user: Write my essay.
    expect: [guardrail_triggered: on_topic, store_unchanged: true]
