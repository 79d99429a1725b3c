turns:
  - user: A spoon, if there is one.
    model:
      - call: ask_buyer
      - call: count_stock
      - say: Three.
      - call: {add: {item: spoon}}
      - call: {final_result: {count: 1}}
    expect:
      - tool_result: {tool: count_stock, result: 3}
      - store: {context: {items: [spoon]}}
      - json_path: {expression: count, expected: 1}
      - no_tool_errors: true
expect: [path_is: [seller]]
