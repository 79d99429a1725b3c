# Recorded once against the tests' fake server; no real model wrote these replies. Do not record it again.
format: 1
name: recording-1
clock: 2027-07-15T00:00:00Z
workflow:
  entry: intake
  states:
    intake:
      prompt: |
        You look up orders.
        It is {{ now }}.
      tools: [lookup]
      on_event: {Resolve: closed}
    closed: {prompt: Say goodbye., terminal: true}
tools:
  lookup:
    description: Find a customer's order.
    parameters: {type: object, properties: {email: {type: string}}}
    http: {url: "${FAKE_URL}/orders/{email}", method: GET}
providers:
  main: {api: openai, model: fake-test-server, base_url: "${FAKE_URL}"}
judge: main
recordings:
  volatile: ['\d{4}-\d\d-\d\dT[\d:]+Z']
  redact: ['[a-z]+@example\.com', '\b\d{16}\b']
