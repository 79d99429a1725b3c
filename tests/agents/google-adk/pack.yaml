format: 1
name: google-adk
agent: {command: [python3, agent.py], reuse: true}
workflow:
  entry: desk
  states:
    desk: {next: tracking}
    tracking:
      entered_by: {transfer_to_agent: {agent_name: tracking}}
