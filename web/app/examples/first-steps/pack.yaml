# A refund desk: the states that the agent goes through, and the tools that it has in each.
format: 1
name: first-steps
store: {refunds: []}

workflow:
  entry: intake
  states:
    intake:
      prompt: Find the customer's order.
      tools: [find_order]
      on_event: {Found: review}
    review:
      prompt: Offer a refund, and pay it once the customer agrees.
      tools: [issue_refund]
      on_event: {Refunded: closed}
    closed: {prompt: Confirm the refund., terminal: true}

tools:
  find_order:
    description: Look an order up.
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
    result: {item: kettle, paid: 42}
  issue_refund:
    description: Pay an order's price back.
    parameters: {type: object, properties: {order: {type: string}, amount: {type: number}}, required: [order, amount]}
    run: ledger.refund

# The scenario keeps this rule, but nothing makes a model keep it. The Explore tab shows how it breaks.
invariants:
  - {name: one refund at most, holds: store.refunds.len() <= 1}
