description: a person decides
invariants: [{name: a person decides, tool: send_anyway, approved: true}]
turns:
  - user: Send A.
    model: [call: {send_anyway: {letter: A}}]
  - deny: send_anyway
    model: [say: Fine.]
