turns:
  - user: Can I send my shoes back?
    model:
      - call: {find_policy: {question: Can shoes be returned?}}
      - call: {final_result: {text: Yes., days: 30}}
    expect:
      - tool_result: {tool: find_policy, result: {$contains: thirty days}}
      - json_path: {expression: days, expected: 30}
      - no_tool_errors: true
  - user: Thanks.
    model:
      - call: {final_result: {text: You are welcome., days: 0}}
    expect:
      - content_includes: welcome
