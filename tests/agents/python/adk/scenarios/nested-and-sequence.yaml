turns:
  - user: Write to me about my tier.
    model:
      - call: {expert: {request: "Which tier?"}}
      - call: look_up_tier
      - say: Gold.
      - call: {transfer_to_agent: {agent_name: letter}}
      - say: You are gold.
      - say: Dear member, you are gold.
    expect: [tools_called: [expert, look_up_tier], content_includes: Dear member]
  - user: Thanks.
    model: [say: You are welcome.]
expect: [path_is: [desk, letter, draft, polish, desk]]
