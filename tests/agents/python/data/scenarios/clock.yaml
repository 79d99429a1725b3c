clock: 2030-01-01T23:30:00Z
turns:
  - user: What time is it?
    advance: 1h
    model: [call: what_time, say: Late.]
    expect:
      - tool_result:
          tool: what_time
          result: {stamp: {at: "2030-01-02T00:30:00+00:00"}, day: "2030-01-02", epoch: 1893544200}
