# yaml-language-server: $schema=schemas/pack.json
format: 1
name: NAME

agent:
