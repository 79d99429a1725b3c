start: Night Manager
turns:
  - user: It is cold.
    model: [say: I am sorry.]
    expect: [model_request: {system: You hear complaints.}]
