# The reply and the path are right, but no refund is saved.
# The bug is in scripts/ledger.rhai.
name: broken-kettle
turns:
  - user: The kettle from order K7 leaks.
    model:
      - call: {find_order: {id: K7}}
      - transition: Found
      - say: Sorry about that. Shall I refund $42?
    expect:
      - state_is: review
  - user: Yes, please.
    model:
      - call: {issue_refund: {order: K7, amount: 42}}
      - transition: Refunded
      - say: Done. Your $42 is on its way.
    expect:
      - content_includes: on its way
      - store: {refunds: [{order: K7, amount: 42}]}
expect:
  - path_is: [intake, review, closed]
