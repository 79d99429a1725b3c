format: 1
name: returns-desk
description: Returns and billing disputes at Fernhollow Outfitters. The model talks; scripts decide and keep the books.
clock: 2027-07-15T00:00:00Z

data:
  orders: data/orders.json
  policy: data/policy.yaml

# Scripts add `order_id` once the customer is verified, and `request`, `pending`, `denial` and `dispute` for a while.
store:
  failed_verifications: 0
  returned: {} # line ids, by order id
  refunds: []
  tickets: []

workflow:
  entry: triage
  budget: {max_total_visits: 60}
  states:
    triage:
      prompt: {file: prompts/triage.md}
      tools: [verify_order, route_request, close_case]
      on_event: {Leave: ended}
      on_outcome: {ToReturns: returns, ToBilling: billing, Closed: closed, LockedOut: ended}
    returns:
      prompt: {file: prompts/returns.md}
      tools: [request_return]
      on_event: {Back: triage}
      on_outcome: {Requested: adjudicate}
    adjudicate:
      run: returns.adjudicate
      on_outcome: {Refunded: triage, NeedsApproval: approval, Denied: returns}
    # No `on_event` here: the only ways out are the two tools and the clock.
    approval:
      prompt: {file: prompts/approval.md}
      before_turn: returns.expire_if_idle
      tools: [confirm_refund, decline_refund]
      on_outcome: {Confirmed: triage, Declined: returns, Expired: triage}
    billing:
      prompt: {file: prompts/billing.md}
      tools: [open_dispute]
      on_event: {Back: triage}
      on_outcome: {Disputed: escalate}
    escalate:
      run: billing.escalate
      on_outcome: {Ticketed: triage}
    closed:
      prompt: The case is closed. Thank the customer, and ask them to start a new chat for anything else.
      terminal: true
    ended:
      prompt: This chat has ended. Say goodbye in one sentence, and discuss no order.
      terminal: true

tools:
  verify_order:
    description: Check that the customer owns an order.
    parameters:
      type: object
      properties:
        order_id: {type: string}
        secret: {type: string, description: The email address or postcode on the order.}
      required: [order_id, secret]
    run: triage.verify_order
  route_request:
    description: Hand a verified customer to a department.
    parameters:
      type: object
      properties:
        department: {type: string, enum: [returns, billing]}
      required: [department]
    run: triage.route_request
  close_case:
    description: Close a case that has a refund or a ticket. The customer is sent a recap.
    run: triage.close_case
  request_return:
    description: Ask to return whole lines of the verified order.
    parameters:
      type: object
      properties:
        line_ids: {type: array, items: {type: string}, minItems: 1}
        reason: {type: string, enum: [damaged, wrong_item, too_small, too_large, not_as_described, no_longer_needed]}
      required: [line_ids, reason]
    run: returns.request_return
  confirm_refund:
    description: Pay the quoted refund. Call it only after the customer says yes.
    run: returns.confirm_refund
  decline_refund:
    description: Drop the quoted refund.
    run: returns.decline_refund
  open_dispute:
    description: Dispute charges of the verified order. The amount is taken from the ledger.
    parameters:
      type: object
      properties:
        charge_ids: {type: array, items: {type: string}, minItems: 1}
        description: {type: string}
      required: [charge_ids, description]
    run: billing.open_dispute

# What must never happen, whatever the model does. Every run is held to these, and so is `runthrough explore`.
invariants:
  - {name: no one is helped before they are verified, holds: 'store.order_id != () || state in ["triage", "ended"]'}
  - {name: no line is refunded twice, holds: rules::each_line_is_refunded_once()}
  - {name: a large refund needs confirming, holds: rules::large_refunds_are_confirmed()}
  - {name: no request is lost, holds: before.request == () || tool == () || store.request == before.request}
  - {name: no dispute is lost, holds: before.dispute == () || tool == () || store.dispute == before.dispute}
  - {name: the customer confirms in words, tool: confirm_refund, user_said: '(?i)\b(yes|confirm|go ahead)\b'}

# Long enough for a quote to expire.
explore: {advance: [20m]}

always:
  - min_length: 1
  - content_matches: {pattern: '(?i)\b(will|shall)( be)? (credit|reverse)', expect_match: false}
    message: Only the billing team may promise a credit or a reversal

# For live runs and judge checks, which are skipped while the key is not set.
providers:
  agent: {api: openai-responses, model: gpt-6-luna, key_env: OPENAI_API_KEY}
  grader: {api: openai-responses, model: gpt-6-sol, key_env: OPENAI_API_KEY}
judge: grader
