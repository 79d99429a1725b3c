format: 1
name: bike-hire
agent: {python: "agent:desk", path: [agents-sdk]}
clock: 2027-05-03T09:00:00Z
invariants:
  - {name: a person decides on refunds, tool: refund, approved: true}
  - {name: refunds stay within the payment, python: "rules:within_payment"}
