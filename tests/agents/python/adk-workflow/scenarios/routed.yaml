turns:
  - user: Hello.
    model: [say: Welcome.]
    expect: [content_includes: Welcome]
  - user: It is broken.
    model: [say: Bring it in.]
    expect: [store: {SORTED: [other, complaint]}]
expect: [path_is: [sort, greeter, sort, repairs]]
