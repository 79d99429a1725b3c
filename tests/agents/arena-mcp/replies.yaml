scenarios:
  lend:
    turns:
      1: {tool_calls: [{name: mcp__loans__lend, arguments: {book: "7"}}]}
      2: It is yours.
