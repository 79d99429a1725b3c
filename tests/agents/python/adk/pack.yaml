format: 1
name: adk
agent: {python: "agent:app", context: "agent:first_state"}
invariants:
  - name: points are added as asked
    holds: tool != "add_points" || args.points > 100 || store.context.points == before.context.points + args.points
