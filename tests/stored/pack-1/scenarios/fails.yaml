trials: 2
start: gone
turns:
  - user: Wait!
    model: [{transition: Again}, {say: Goodbye.}]
    expect: [{state_is: desk}]
