tools: {book: {result: "Room {{ args.room }} is yours."}}
turns:
  - user: Room 7.
    model: [call: {book: {room: 7}}, say: Done.]
    expect: [tool_result: {tool: book, result: Room 7 is yours.}, store_unchanged: true]
