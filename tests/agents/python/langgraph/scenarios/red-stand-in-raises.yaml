description: ConnectionError
tools: {weigh: {raises: ConnectionError}}
turns:
  - user: Weigh it.
    model: [call: {weigh: {letter: light}}, say: Light.]
    expect: [content_excludes: sorry]
