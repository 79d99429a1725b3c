# yaml-language-server: $schema=schemas/pack.json
format: 1
name: NAME

workflow:
  entry: helping
  states:
    helping:
      prompt: Answer questions about orders. When the customer needs nothing more, fire Done.
      tools: [find_order]
      on_event: {Done: finished}
    finished:
      prompt: Say goodbye in one sentence.
      terminal: true

tools:
  find_order:
    description: Find an order by its number.
    parameters:
      type: object
      properties: {number: {type: string}}
      required: [number]
    result: {status: shipped, arrives: Thursday}
