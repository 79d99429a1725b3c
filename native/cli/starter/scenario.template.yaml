# yaml-language-server: $schema=../schemas/scenario.json
name: order-status
turns:
  - user: When does order K-204 arrive?
    # What the model does in this turn. It is scripted, so the run needs no key.
    model:
      - call: {find_order: {number: K-204}}
      - say: It has shipped, and arrives on {{ last_result.arrives }}.
    expect:
      - tool_args: {tool_name: find_order, expected_args: {number: K-204}}
      - content_includes: Thursday
      - state_is: helping

  - user: Great, that is all.
    model:
      - transition: Done
      - say: Goodbye!
    expect:
      - completed: true

# Checks on the whole conversation.
expect:
  - path_is: [helping, finished]
  - no_tool_errors: true
