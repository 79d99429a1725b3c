format: 1
name: http-desk

agent:
  http:
    url: ${DESK_URL}/run
    body: {flowName: Desk, userMessage: "{{ user }}", sessionId: "{{ session }}"}
    map: {reply: message, session: session, completed: completed}
    fetch:
      url: ${DESK_URL}/sessions/{session}
      map:
        whole_path: flow.sequence[].stepName
        store: flow.steps[?name == 'Triage'] | [0].state

workflow:
  entry: Triage
  states:
    Triage: {next: [Returns, Closing]}
    Returns: {next: [Triage]}
    Closing: {terminal: true}
