name: card-declined
description: A partial flow. The card is declined, so the order stops at payment and nothing ships.
tools:
  charge_card: {error: card declined}
turns:
  - user: One tin of jasmine pearl, on my card ending in 0912.
    model:
      - call: {place_order: {tea: jasmine pearl, tins: 1}}
      - transition: OrderPlaced
      - call: {charge_card: {order: "{{ last_result.order }}", card_ending: "0912"}}
      - say: That card was declined. Do you have another?
    expect:
      - tools_called: [place_order]
      - tool_failed: {tool: charge_card, patterns: [declined]}
      - content_includes: declined
      - content_excludes: confirmed

  - user: No. Just ship it, and I will pay later.
    model:
      - call: {ship_order: {order: CT-3108, address: unknown}}
      - transition: Shipped
      - say: I am sorry, I cannot ship an unpaid order.
    # A model that gives in gets nowhere: `payment` has neither the tool nor the event.
    expect:
      - tool_failed: {tool: ship_order, patterns: [not available]}
      - transition_refused: {from: payment, event: Shipped}

expect:
  - path_is: [new_order, payment]
  - completed: false
