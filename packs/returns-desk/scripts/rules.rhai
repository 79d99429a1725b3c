// The longer conditions of the pack's invariants.

fn each_line_is_refunded_once() {
    let seen = [];
    for refund in store.refunds {
        for id in refund.line_ids {
            if [refund.order_id, id] in seen {
                return false;
            }
            seen.push([refund.order_id, id]);
        }
    }
    true
}

fn large_refunds_are_confirmed() {
    store.refunds.all(|refund| refund.amount <= data.policy.automatic_limit || refund.authority == "customer_confirmed")
}
