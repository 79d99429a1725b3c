- name: a refund over the limit needs review
  call: policy.decide
  args: [FH-20731, [L1], too_large]
  returns:
    decision: review
    reasons: [{$contains: automatic limit of $250.00}]
    quote: {net: 289, card: Visa ending 4417}

- name: a refund under the limit is automatic
  call: policy.decide
  args: [FH-20731, [L2], no_longer_needed]
  returns: {decision: auto, reasons: [], quote: {net: 136, shipping: 0}}

- name: a refund of exactly the limit is automatic
  call: policy.decide
  args: [FH-20560, [L1], too_small]
  returns: {decision: auto, quote: {net: 250}}

- name: a late return is denied, naming the window
  call: policy.decide
  args: [FH-20118, [L1], no_longer_needed]
  returns:
    decision: deny
    reasons: [{$contains: "156 days ago, past the 60-day window for apparel"}]
    quote: {$absent: true}

- name: the last day of a window counts
  clock: 2027-08-19T23:59:00Z
  call: policy.decide
  args: [FH-20560, [L1], too_small]
  returns: {decision: auto}

- name: the day after a window does not
  clock: 2027-08-20T00:00:00Z
  call: policy.decide
  args: [FH-20560, [L1, L3, L4], too_small]
  returns:
    decision: deny
    reasons:
      - $contains: 61 days ago, past the 60-day window for footwear
      - $contains: 30-day window for electronics
      - $contains: 45-day window for gear

- name: opened electronics carry a restocking fee, rounded to cents
  call: policy.decide
  args: [FH-20560, [L2], no_longer_needed]
  returns:
    decision: review
    reasons: [{$contains: restocking fee of $28.49}]
    quote: {goods: 189.90, restocking_fee: 28.49, net: 161.41}

- name: sealed electronics and opened gear carry no fee
  call: policy.decide
  args: [FH-20560, [L3, L4], no_longer_needed]
  returns: {decision: auto, quote: {restocking_fee: 0, net: 100}}

- name: shipping is refunded for a damaged item
  call: policy.decide
  args: [FH-20731, [L2], damaged]
  returns: {quote: {shipping: 14.95, net: 150.95}}

- name: shipping is refunded once for each order
  store: {refunds: [{order_id: FH-20731, shipping: 14.95}]}
  call: policy.decide
  args: [FH-20731, [L2], damaged]
  returns: {quote: {shipping: 0, net: 136}}

- name: other refunds do not use up the shipping refund
  store: {refunds: [{order_id: FH-20731, shipping: 0}, {order_id: FH-20560, shipping: 9.5}]}
  call: policy.decide
  args: [FH-20731, [L2], wrong_item]
  returns: {quote: {shipping: 14.95}}

- name: one final sale or unknown line denies the whole request
  call: policy.decide
  args: [FH-20560, [L3, L5, L9], damaged]
  returns: {decision: deny, reasons: [Clearance cap was a final sale., Order FH-20560 has no line L9.]}

- name: a request with no line is denied
  call: policy.decide
  args: [FH-20731, [], damaged]
  returns: {decision: deny, reasons: [No item was named.]}

- name: an order that has not arrived cannot be returned
  call: policy.decide
  args: [FH-20944, [L1], no_longer_needed]
  returns: {decision: deny, reasons: [{$contains: not been delivered}]}

- name: a line is returned once
  store: {returned: {FH-20731: [L2]}}
  call: policy.decide
  args: [FH-20731, [L2], no_longer_needed]
  returns: {decision: deny, reasons: [{$contains: already been returned}]}

- name: a returned line does not block the same line of another order
  store: {returned: {FH-20731: [L1]}}
  call: policy.decide
  args: [FH-20560, [L1], too_small]
  returns: {decision: auto}
