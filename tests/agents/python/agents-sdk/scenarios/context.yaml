store: {context: {room: 2}}
turns:
  - user: Hello.
    model: [say: Hello.]
    expect: [store: {context: {room: 2}}, store_unchanged: true]
  - user: Room 7, and I want to complain.
    model: [call: {book: {room: 7}}, call: transfer_to_night_manager, say: I am listening.]
    expect: [store: {context: {room: 7, handed_over: true}}, state_is: Night Manager]
