# yaml-language-server: $schema=../schemas/scenario.json
name: greeting
turns:
  - user: Hello.
    # What your agent's model answers. It is scripted, so the run needs no key.
    # To have it use one of the agent's tools first, add a step: - call: {TOOL: {ARGUMENT: VALUE}}
    model:
      - say: How can I help?
    expect:
      - content_includes: help
      # This fails if the agent does not pass the message on.
      - model_request: {messages: {$contains: {role: user, text: Hello.}}}
