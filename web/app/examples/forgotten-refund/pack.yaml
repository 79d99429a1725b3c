# This pack fails on purpose: the agent confirms a refund that it never records.
format: 1
name: forgotten-refund
store: {refunds: []}
workflow:
  entry: intake
  states:
    intake:
      prompt: Find the customer's order.
      tools: [find_order]
      on_event: {Found: review}
    review:
      prompt: Offer a refund. Refunds so far - {{ store.refunds | length }}.
      tools: [issue_refund]
      on_event: {Refunded: closed, WrongOrder: intake, Disputed: escalated}
    escalated: {prompt: Hand over to a colleague., terminal: true}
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
