turns:
  - user: Hello.
    model: [say: "Who?"]
    expect: [content_includes: What is your name, state_is: ask_name]
  - user: Ada
    model: [call: {weigh: {letter: light}}, say: 20 grams.]
    expect:
      - every_model_request: {system: You serve Ada.}
      - tool_result: {tool: weigh, result: {grams: 20}}
      - store: {context: {name: Ada}}
expect: [path_is: [clerk, ask_name, clerk]]
