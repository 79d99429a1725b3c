- name: a quote shows the amount and the card
  eval: receipt::quote_table(policy::quote("FH-20731", ["L1"], "too_large"))
  returns: |-
    Stormline parka: $289.00
    Refund to your Visa ending 4417: $289.00

- name: a quote itemises the fee and the shipping
  eval: receipt::quote_table(policy::quote("FH-20560", ["L2", "L3"], "damaged"))
  returns: |-
    Trail GPS, Headlamp: $231.90
    Restocking fee: -$28.49
    Shipping: $9.50
    Refund to your Amex ending 3009: $212.91
