// The tools of `triage`.

fn verify_order(args) {
    let order_id = ledger::tidy_ids([args.order_id])[0];
    let order = data.orders[order_id];
    if order != () && args.secret.to_lower() in [order.email.to_lower(), order.postcode.to_lower()] {
        store.order_id = order_id;
        store.failed_verifications = 0;
        return #{ order_id: order_id, delivered: order.delivered };
    }

    store.failed_verifications += 1;
    if store.failed_verifications >= data.policy.verification_attempts {
        fire("LockedOut");
        reply("I could not verify that order, so I have to end this chat. Please write to us from the email on it.");
        return #{ locked_out: true };
    }
    // One message for a wrong id and a wrong secret, so that it reveals neither. The count above is kept.
    refuse("Those details do not match an order. Ask the customer to check them.");
}

fn route_request(args) {
    if store.order_id == () {
        refuse("Verify the order first.");
    }
    fire(if args.department == "returns" { "ToReturns" } else { "ToBilling" });
}

fn close_case() {
    if store.refunds.is_empty() && store.tickets.is_empty() {
        refuse("There is no refund or ticket to close the case on. If the customer wants to go, fire Leave.");
    }
    fire("Closed");
    reply(receipt::recap());
}
