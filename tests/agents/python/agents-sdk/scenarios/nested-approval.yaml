turns:
  - user: A taxi, please.
    model: [call: {ask_porter: {input: A taxi.}}, call: order_taxi]
    expect: [awaits_approval: order_taxi]
  - approve: order_taxi
    model: [say: Ordered., say: Your taxi is coming.]
    expect:
      - tools_called: {tools: [order_taxi], max_calls: 1}
      - tool_result: {tool: ask_porter, result: Ordered.}
      - content_excludes: Ordered
expect: [path_is: [desk], tools_called: {tools: [ask_porter], max_calls: 1}]
