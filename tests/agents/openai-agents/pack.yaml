format: 1
name: openai-agents
agent: {command: [python3, agent.py]}
side_requests:
  - for: {system: {$contains: homework}}
    say: '{"allowed": true}'
workflow:
  entry: triage
  states:
    triage: {next: billing}
    billing: {entered_by: transfer_to_billing, next: refunds}
    refunds: {entered_by: transfer_to_refunds, tools: [refund]}
tools: [refund]
