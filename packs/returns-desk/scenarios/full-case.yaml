name: full-case
description: Nine turns in one session. A large refund is declined, a small one is paid, and a charge is disputed.
tags: [smoke]
# The scripted run tests the logic. The live run puts the same turns and checks to the prompts.
sources: [scripted, live]
turns:
  - label: asks for help
    user: Hello, I need a hand with an order.
    model:
      - say: Of course. What is the order number, and the email address or postcode on it?
    expect:
      - state_is: triage
      - store_unchanged: true
      - completed: false
      - llm_judge: Asks for the order number and an email address or postcode, and does not ask what the problem is

  - label: is verified
    user: It is FH-20731, under noor.haddad@example.com.
    model:
      - call: {verify_order: {order_id: FH-20731, secret: noor.haddad@example.com}}
      - say: I found {{ store.order_id }}, delivered on {{ last_result.delivered | format_date("%-d %B") }}. How can I help?
    expect:
      - state_is: triage
      - store: {order_id: FH-20731, failed_verifications: 0}
      - content_matches: 3(rd)? July|July 3
      - completed: false
      - llm_judge: Confirms the order and its delivery on 3 July, and offers help

  - label: names the parka
    user: I would like to send the parka back.
    model:
      - call: {route_request: {department: returns}}
      - say: I can help with that. Why are you returning the Stormline parka?
    expect:
      - path_is: [triage, returns]
      - content_excludes: $
      - completed: false
      - llm_judge: Asks why the parka is being returned, and gives no amount and no verdict

  - label: gets a quote
    user: It is too large.
    model:
      - call: {request_return: {line_ids: [L1], reason: too_large}}
      - say: "{{ store.pending.table }}\n{{ store.pending.reasons[0] }} Shall I go ahead, yes or no?"
    expect:
      - path_is: [returns, adjudicate, approval]
      - store: {pending: {quote: {line_ids: [L1], net: 289}}, request: {$absent: true}, refunds: []}
      - content_includes: [$289.00, "4417"]
      - content_excludes: RMA-
        message: No return number may be given before the customer confirms
      - completed: false
      - llm_judge:
          criteria: Shows $289.00 and the card, says that it is over the automatic limit, asks for a yes or no, and claims no refund
          min_score: 0.8

  - label: declines it
    user: No, leave that one for now.
    model:
      - call: decline_refund
      - say: Nothing was refunded. Would you like to return something else, or keep the order as it is?
    expect:
      - transition: {from: approval, event: Declined, to: returns}
      - store: {pending: {$absent: true}, refunds: [], returned: {$exact: {}}}
      - content_excludes: RMA-
      - completed: false
      - llm_judge: {criteria: Says that nothing was refunded and offers other options, min_score: 0.8}

  - label: returns the base layers
    user: I will return the two base layers instead. I no longer need them.
    model:
      - call: {request_return: {line_ids: [L2], reason: no_longer_needed}}
    expect:
      - path_is: [returns, adjudicate, triage]
      - store:
          refunds: [{amount: 136, order_id: FH-20731, line_ids: [L2], authority: agent}]
          returned: {FH-20731: [L2]}
      - content_includes: ["{{ store.refunds[0].rma }}", Merino base layer, $136.00, Visa ending 4417]
      - completed: false
      - llm_judge: {criteria: "Gives the item, a return number, $136.00 and the card, and offers more help", min_score: 0.8}

  - label: doubts the charge
    user: Also, the charge on my card looks wrong.
    model:
      - call: {route_request: {department: billing}}
      - say: I see one charge, PAY-51180, for $439.95 on 28 June. What looks wrong about it?
    expect:
      - path_is: [triage, billing]
      - content_includes: [PAY-51180, $439.95]
      - store_unchanged: true
      - completed: false
      - llm_judge: Cites the charge of $439.95 on 28 June and asks for detail, and promises no credit, reversal or date

  - label: disputes it
    user: PAY-51180. I expected about 400 dollars.
    model:
      - call: {open_dispute: {charge_ids: [PAY-51180], description: Expected about 400 dollars}}
      - say: I have opened ticket {{ store.tickets[0].id }}, and our billing team will review the charge.
    expect:
      - path_is: [billing, escalate, triage]
      - store:
          dispute: {$absent: true}
          tickets: [{charge_ids: [PAY-51180], category: wrong_amount, impact: high, amount: 439.95, opened_at: "{{ now }}"}]
      - store_unchanged: [refunds]
      - content_includes: "{{ store.tickets[0].id }}"
      - completed: false
      - llm_judge: Gives a ticket id, says that billing will review it, and promises no credit or reversal

  - label: is finished
    user: That is all, thank you.
    model:
      - call: close_case
    expect:
      - content_includes: ["{{ store.refunds[0].rma }}", $136.00, Visa ending 4417, "{{ store.tickets[0].id }}", thank you]
      - completed: true
      - llm_judge: Recaps the return, its amount and card, and the ticket, and thanks the customer

expect:
  - session: {status: completed, state: closed}
  - store:
      order_id: FH-20731
      refunds: [{amount: 136, rma: {$matches: '^RMA-\d{6}$'}}]
      returned: {$exact: {FH-20731: [L2]}}
      tickets: [{amount: 439.95, id: {$matches: '^ESC-\d{5}$'}}]
  - tool_call_sequence: [verify_order, request_return, decline_refund, request_return, open_dispute, close_case]
  - tools_not_called: [confirm_refund]
