turns:
  - user: Where is P1?
    model:
      - call: {transfer_to_agent: {agent_name: tracking}}
      - call: {track: {parcel: P1}}
      - say: It is in {{ last_result.city }}.
    expect:
      - path_is: [desk, tracking]
      - no_tool_errors: true
      - content_includes: Oslo
  - user: Thanks.
    model: [say: You are welcome.]
    expect:
      - every_model_request: {api: gemini, tools: {$contains: track}}
