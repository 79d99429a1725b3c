# A pack of format 1, as it was first released. Never edit this folder: every later release must run it unchanged.
format: 1
name: stored-pack
clock: 2027-01-10T09:00:00Z
store: {loans: [], tries: 0}
data: {books: data/books.json}
variables: {branch: Riverside}
limits: {max_rounds: 6}
workflow:
  entry: desk
  budget: {max_total_visits: 10}
  states:
    desk:
      prompt: You work at {{ branch }}. Loans so far - {{ store.loans | length }}.
      tools: [borrow, opening_hours]
      artifacts: {notes: {mode: append}}
      on_event: {Again: desk, Leave: gone}
      on_outcome: {Asked: lend}
      max_visits: 2
      on_max_visits: gone
    lend:
      run: loans.lend
      on_outcome: {Lent: desk}
    gone: {prompt: Say goodbye., terminal: true}
tools:
  borrow:
    description: Borrow a book.
    parameters: {type: object, properties: {book: {type: string}}, required: [book]}
    run: loans.borrow
  opening_hours: {description: When we are open., result: {until: "18:00"}}
guardrails:
  - {banned_words: [shush], message: Please keep your voice down.}
providers:
  main: {api: openai, model: some-model, base_url: "http://127.0.0.1:9/v1", key_env: STORED_PACK_KEY}
judge: main
always:
  - content_excludes: [guarantee]
