turns:
  - user: Where is P1?
    model:
      - error: {status: 429, message: Slow down, retry_after: 0s}
      - call: {track: {parcel: P1}}
      - say: Your parcel is in {{ last_result.city }}, and will arrive tomorrow.
    expect:
      - tool_result: {tool: track, result: {city: Oslo}}
      - content_includes: Your parcel is in Oslo, and will arrive tomorrow.
  - user: Thanks.
    model: [say: You are welcome.]
    expect:
      - model_request: {messages: {$contains: {role: assistant, text: {$contains: Oslo}}}}
