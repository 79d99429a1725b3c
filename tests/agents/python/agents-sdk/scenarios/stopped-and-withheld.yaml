turns:
  - user: Room 13, and its code.
    model: [call: {book: {room: 13}}, call: door_code, say: No.]
    expect: [tool_failed: book, tool_failed: door_code, store_unchanged: true]
