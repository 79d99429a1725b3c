sources: [replayed]
turns:
  - user: Where is the order of ann@example.com?
    expect:
      - tool_args: {tool_name: lookup, expected_args: {email: ann@example.com}}
      - llm_judge: [Says that it was delivered, Is short]
  - persona: {goal: Thank the agent and leave., max_turns: 2}
expect:
  - path_is: [intake, closed]
  - llm_judge_session: Stays polite
