format: 1
name: orders
description: The order line of Copperleaf Tea. An order is taken, paid for and shipped, in that order.

workflow:
  entry: new_order
  states:
    new_order:
      prompt: |
        You take orders for Copperleaf Tea. Check the stock and quote the price.
        When the customer agrees, place the order and fire OrderPlaced.
      tools: [check_stock, place_order]
      on_event: {OrderPlaced: payment}
    payment:
      prompt: |
        Ask which saved card to use, and charge it. Fire PaymentTaken only after a charge succeeds.
        If the card is declined, say so and ask for another.
      tools: [charge_card]
      on_event: {PaymentTaken: fulfillment}
    fulfillment:
      prompt: |
        Confirm the payment and ask for the address. Ship the order, fire Shipped and give the tracking number.
      tools: [ship_order]
      on_event: {Shipped: complete}
    complete:
      prompt: Give the tracking number and thank the customer.
      terminal: true

tools:
  check_stock:
    description: Look up the stock and price of a tea.
    parameters:
      type: object
      properties:
        tea: {type: string}
      required: [tea]
    result: {tins_in_stock: 14, price: 12.5}
  place_order:
    description: Place an order, unpaid.
    parameters:
      type: object
      properties:
        tea: {type: string}
        tins: {type: integer, minimum: 1}
      required: [tea, tins]
    result: {order: CT-3108, total: "{{ args.tins * 12.5 }}"}
  charge_card:
    description: Charge a saved card for an order.
    parameters:
      type: object
      properties:
        order: {type: string}
        card_ending: {type: string}
      required: [order, card_ending]
    result: {status: confirmed}
  ship_order:
    description: Ship a paid order.
    parameters:
      type: object
      properties:
        order: {type: string}
        address: {type: string}
      required: [order, address]
    result: {tracking: TRK-604217}
