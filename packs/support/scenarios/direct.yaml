name: direct
description: Intake answers a billing question itself, and no specialist is involved.
tags: [smoke]
turns:
  - user: When is my next bill? The account is LB-2041.
    model:
      - call: {find_account: {account: LB-2041}}
      - say: "{{ last_result.holder }}, your next bill for {{ last_result.plan }} is due on {{ last_result.next_bill }}."
    expect:
      - state_is: intake
      - tool_args: {tool_name: find_account, expected_args: {account: LB-2041}}
      - content_includes: [Imogen Achebe, Fibre 300, 3 August]

  - user: Good, that is all.
    model:
      - transition: Resolve
      - say: Thank you for calling Larkspur. Goodbye!
    expect:
      - transition: {from: intake, event: Resolve, to: closed}
      - spoke_in_state: closed

expect:
  - path_is: [intake, closed]
  - never_entered: specialist
  - completed: true
