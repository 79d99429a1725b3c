turns:
  - user: Two seats, please.
    model:
      - call: {reserve: {seats: 2}}
      - say: Done; {{ last_result.left }} left.
    expect:
      - content_includes: 1 left
      - store: {seats: 1}
  - user: Two more.
    model:
      - call: {reserve: {seats: 2}}
      - say: Sorry.
    expect:
      - tool_failed: {tool: reserve, patterns: [not enough seats]}
      - store_unchanged: true
