description: the lights go out
turns:
  - user: Pull the plug.
    model: [call: pull_the_plug, say: Done.]
    expect: [content_excludes: sorry]
