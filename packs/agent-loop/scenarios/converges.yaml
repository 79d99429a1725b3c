name: converges
description: The second draft fits.
tags: [smoke]
turns:
  - user: Write a headline about the harbour bridge, which reopens on Monday.
    model:
      - call:
          - workflow__set_artifact: {name: headline, value: Harbour bridge to reopen on Monday after long repairs}
          - measure: {text: Harbour bridge to reopen on Monday after long repairs}
      - transition: Revise
      - call:
          - workflow__set_artifact: {name: headline, value: Harbour bridge reopens Monday}
          - measure: {text: Harbour bridge reopens Monday}
      - transition: Accept
      - say: "Published: {{ artifacts.headline }}"
    expect:
      - tool_calls:
          - {name: measure, result: {characters: 53, fits: false}}
          - {name: measure, result: {characters: 29, fits: true}}
      - tool_args: {tool_name: measure, expected_args: {text: "{{ artifacts.headline }}"}}
        message: The headline that is published is the one that was measured
      - tool_call_count: {tool: workflow__set_artifact, min: 2, max: 2}
      - content_includes: Harbour bridge reopens Monday

expect:
  - path_is: [drafting, drafting, published]
  - artifact: {name: headline, value: Harbour bridge reopens Monday}
  - completed: true
