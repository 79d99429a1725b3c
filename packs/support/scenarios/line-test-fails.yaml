name: line-test-fails
description: The error path. A mistyped account number is refused, then the line test is down, so the case stays open.
tools:
  test_line: {error: the test service timed out}
turns:
  - user: I have no connection at all. The account is 2041.
    model:
      - call: {find_account: {account: "2041"}}
      - say: I could not use that number. It should start with LB, as on your bill.
    expect:
      - tool_failed: {tool: find_account, patterns: [invalid arguments]}
      - state_is: intake

  - user: Sorry, LB-2041.
    model:
      - call: {find_account: {account: LB-2041}}
      - transition: {event: Escalate, context: LB-2041 has no connection}
      - call: {test_line: {account: LB-2041}}
      - say: I cannot test your line just now. Please stay on, and I will try again.
    expect:
      - tools_called: [find_account]
      - tool_failed: {tool: test_line, patterns: [timed out]}
      - content_includes: cannot test

expect:
  - path_is: [intake, specialist]
  - tools_not_called: [book_engineer]
    message: No engineer may be booked without a test result
  - completed: false
