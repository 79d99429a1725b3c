tags: [happy]
sources: [scripted, live]
turns:
  - user: Lend me B9, or else B1.
    label: asks
    advance: 1d
    model:
      - call: {borrow: {book: B9}}
      - call: {borrow: {book: B1}}
    expect:
      - content_includes: ["{{ store.loans[0].id }}", $14.25, 1 February]
      - store: {tries: 1, wanted: {$absent: true}}
      - llm_judge: Gives the due date
  - user: One more thing.
    model:
      - call: {workflow__set_artifact: {name: notes, value: chatty}}
        transition: Again
      - say: Shush.
    expect:
      - guardrail_triggered: banned_words
      - {type: completed, params: {value: true}, message: The desk is full}
expect:
  - path_is: [desk, lend, desk, gone]
  - not: {tools_called: [opening_hours]}
