name: escalation
description: A line fault goes to the specialist, who tests the line and books a visit.
tags: [smoke]
turns:
  - user: My connection drops every few minutes. The account is LB-2041.
    model:
      - call: {find_account: {account: LB-2041}}
      - transition: {event: Escalate, context: LB-2041 drops every few minutes}
      - call: {test_line: {account: LB-2041}}
      - say: The test shows a {{ last_result.fault }}. Which day suits you for an engineer?
    expect:
      - transition: {from: intake, event: Escalate, to: specialist}
      - tool_call_sequence: [find_account, test_line]
      - tools_not_called: [book_engineer]
      - content_includes: damaged cable
      - completed: false

  - user: Friday, please.
    model:
      - call: {book_engineer: {account: LB-2041, day: Friday}}
      - say: Booked for {{ last_result.day }}. Your reference is {{ last_result.booking }}.
    expect:
      - state_is: specialist
      - tool_args: {tool_name: book_engineer, expected_args: {account: LB-2041, day: Friday}}
      - content_includes: [Friday, VISIT-5512]

  - user: That is everything, thanks.
    model:
      - transition: Resolve
      - say: Thank you for calling Larkspur. Goodbye!
    expect:
      - state_is: closed
      - completed: true

expect:
  - path_is: [intake, specialist, closed]
  - tools_called: {tool_names: [find_account, test_line, book_engineer], max_calls: 1}
  - tool_args: {tool_name: test_line, expected_args: {account: LB-2041}}
  - no_tool_errors: true
  - workflow_tool_access:
      - {state: intake, allowed: [find_account]}
      - {state: specialist, allowed: [test_line, book_engineer]}
