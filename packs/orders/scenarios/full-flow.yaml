name: full-flow
description: From the first question to the tracking number.
tags: [smoke]
turns:
  - user: Do you have smoked oolong?
    model:
      - call: {check_stock: {tea: smoked oolong}}
      - say: We have {{ last_result.tins_in_stock }} tins, at {{ last_result.price | money }} each.
    expect:
      - state_is: new_order
      - content_includes: [14 tins, $12.50]

  - user: Two tins, please.
    model:
      - call: {place_order: {tea: smoked oolong, tins: 2}}
      - transition: OrderPlaced
      - say: Order {{ last_result.order }} comes to {{ last_result.total | money }}. Which card shall I use?
    expect:
      - state_is: payment
      - tool_args: {tool_name: place_order, expected_args: {tins: 2}}
      - content_includes: [CT-3108, $25.00]

  - user: The one ending in 0912.
    model:
      - call: {charge_card: {order: CT-3108, card_ending: "0912"}}
      - transition: PaymentTaken
      - say: Your payment is {{ last_result.status }}. Where shall we send the tea?
    expect:
      - transition: {from: payment, to: fulfillment}
      - content_includes: payment is confirmed
      - completed: false

  - user: 8 Mill Lane, Ashby.
    model:
      - call: {ship_order: {order: CT-3108, address: "8 Mill Lane, Ashby"}}
      - transition: Shipped
      - say: It is on its way, with tracking number {{ last_result.tracking }}. Thank you!
    expect:
      - content_matches: 'TRK-\d{6}'
      - tool_result: {tool: ship_order, result: {tracking: TRK-604217}}
      - completed: true

expect:
  - path_is: [new_order, payment, fulfillment, complete]
  - tool_calls:
      - {name: check_stock, arguments: {tea: smoked oolong}}
      - {name: place_order, arguments: {tea: smoked oolong, tins: 2}}
      - {name: charge_card, arguments: {order: CT-3108, card_ending: "0912"}}
      - {name: ship_order, arguments: {order: CT-3108}}
    message: The order is placed, charged and shipped exactly once
  - no_tool_errors: true
