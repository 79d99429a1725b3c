# yaml-language-server: $schema=schemas/pack.json
format: 1
name: NAME

agent:
  # It starts in this folder.
  command: [COMMAND]
  # Once your agent keeps each session's state apart, this saves starting it for every run.
  # reuse: true
