# Whole days since delivery. The last day counts.
window_days: {apparel: 60, footwear: 60, gear: 45, electronics: 30}
# A larger refund needs the customer's confirmation.
automatic_limit: 250
# The share kept of opened electronics.
restocking_rate: 0.15
# The reasons for which shipping is refunded too, once for each order.
our_fault: [damaged, wrong_item]
approval_idle_minutes: 10
verification_attempts: 3
