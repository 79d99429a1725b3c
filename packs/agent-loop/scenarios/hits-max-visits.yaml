name: hits-max-visits
description: No draft fits. The third Revise finds `drafting` full, and goes to the editor.
turns:
  - user: Write a headline that names all three winners of the regional choir contest.
    model:
      - call:
          - workflow__set_artifact: {name: headline, value: "Ashby, Whitby and Thornbury share the regional choir prize"}
          - measure: {text: "Ashby, Whitby and Thornbury share the regional choir prize"}
      - transition: Revise
      - call:
          - workflow__set_artifact: {name: headline, value: "Ashby, Whitby and Thornbury share choir prize"}
          - measure: {text: "Ashby, Whitby and Thornbury share choir prize"}
      - transition: Revise
      - call:
          - workflow__set_artifact: {name: headline, value: "Ashby, Whitby, Thornbury take choir prize"}
          - measure: {text: "Ashby, Whitby, Thornbury take choir prize"}
      - transition: Revise
      - say: I could not make it fit, so an editor will finish it.
    expect:
      - tool_calls: {$length: 3, $every: {name: measure, result: {fits: false}}}
      - transition: {from: drafting, event: Revise, to: handed_over}
      - content_includes: editor

expect:
  - visits: {state: drafting, min: 3, max: 3}
  - never_entered: published
  - artifact: {name: headline, value: {$length: 41}}
  - completed: true
