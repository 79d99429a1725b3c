name: fulfillment-alone
description: One state tested alone. `start` skips the states before it.
start: fulfillment
turns:
  - user: Order CT-2990 is paid. Please send it to 41 Quay Street, Whitby.
    model:
      - call: {ship_order: {order: CT-2990, address: "41 Quay Street, Whitby"}}
      - transition: Shipped
      - say: Shipped. Your tracking number is {{ last_result.tracking }}.
    expect:
      - tool_args: {tool_name: ship_order, expected_args: {order: CT-2990, address: {$contains: Whitby}}}
      - content_includes: TRK-604217

expect:
  - path_is: [fulfillment, complete]
  - tools_not_called: [charge_card]
  - completed: true
