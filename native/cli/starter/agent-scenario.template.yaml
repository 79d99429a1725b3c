# yaml-language-server: $schema=../schemas/scenario.json
name: opening-hours
turns:
  - user: When do you open?
    # What your agent's model answers. It is scripted, so the run needs no key.
    model:
      - say: We open at nine.
    expect:
      - content_includes: nine

  - user: And on Sundays?
    model:
      - say: At ten.
    expect:
      - content_includes: ten
      # This fails if the agent loses the history.
      - model_request: {messages: {$contains: {role: user, text: "When do you open?"}}}
