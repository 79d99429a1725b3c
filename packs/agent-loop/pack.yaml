format: 1
name: agent-loop
description: An agent redrafts a headline until it fits, and hands over to an editor after three drafts.

workflow:
  entry: drafting
  states:
    drafting:
      prompt: |
        Write a headline of at most 40 characters, save it as the artifact `headline`, and measure it.
        Fire Accept if it fits, and Revise if it does not.
        Your last draft: {{ artifacts.headline | default("none yet") }}
      tools: [measure]
      artifacts:
        headline: {mode: replace}
      on_event: {Revise: drafting, Accept: published}
      max_visits: 3
      on_max_visits: handed_over
    published:
      prompt: "Tell the user that this headline is published: {{ artifacts.headline }}"
      terminal: true
    handed_over:
      prompt: "Tell the user that an editor will finish this draft: {{ artifacts.headline }}"
      terminal: true

tools:
  measure:
    description: Say whether a headline fits the page.
    parameters:
      type: object
      properties:
        text: {type: string}
      required: [text]
    result:
      characters: "{{ args.text | length }}"
      fits: "{{ args.text | length <= 40 }}"
