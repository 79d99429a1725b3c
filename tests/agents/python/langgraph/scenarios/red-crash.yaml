description: '    return {"grams": {"light": 20}[letter]}'
turns:
  - user: Weigh it.
    model: [call: {weigh: {letter: heavy}}, say: Heavy.]
    expect: [content_excludes: sorry]
