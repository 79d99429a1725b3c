tools: {ask_buyer: {timeout: true}}
turns:
  - user: How many?
    model: [call: ask_buyer, call: {final_result: {count: 0}}]
    expect: [tool_failed: ask_buyer]
