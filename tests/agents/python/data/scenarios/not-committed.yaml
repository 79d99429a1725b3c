turns:
  - user: Note it.
    model: [call: forget_to_commit, say: Noted.]
    expect: [store_unchanged: true]
