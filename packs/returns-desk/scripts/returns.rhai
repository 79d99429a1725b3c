// A return, from the request to the refund.

fn request_return(args) {
    // A model may make two calls in one step, before the first is decided.
    if store.request != () {
        fire("Requested");
        return #{ accepted: false, reason: "An earlier return is being decided. Ask for this one after that." };
    }
    store.remove("denial");
    store.request = #{ order_id: store.order_id, line_ids: ledger::tidy_ids(args.line_ids), reason: args.reason };
    fire("Requested");
}

// The logic state `adjudicate`.
fn adjudicate() {
    let request = store.remove("request");
    let verdict = policy::decide(request.order_id, request.line_ids, request.reason);
    switch verdict.decision {
        "deny" => {
            store.denial = verdict.reasons;
            fire("Denied");
        }
        "review" => {
            let table = receipt::quote_table(verdict.quote);
            store.pending = #{ quote: verdict.quote, table: table, reasons: verdict.reasons, idle_since: now };
            fire("NeedsApproval");
        }
        "auto" => {
            pay(verdict.quote, "agent");
            fire("Refunded");
        }
    }
}

fn confirm_refund() {
    if store.pending == () {
        refuse("No refund is waiting to be confirmed.");
    }
    pay(store.remove("pending").quote, "customer_confirmed");
    fire("Confirmed");
}

fn decline_refund() {
    store.remove("pending");
    fire("Declined");
}

// Runs before each turn in `approval`.
fn expire_if_idle() {
    if minutes_between(store.pending.idle_since, now) >= data.policy.approval_idle_minutes {
        store.remove("pending");
        fire("Expired");
        reply("That quote has expired, and nothing was refunded. Shall I start the return again?");
    } else {
        store.pending.idle_since = now;
    }
}

fn pay(quote, authority) {
    let refund = ledger::record_refund(quote, authority);
    reply(receipt::confirmation(refund, quote.items));
}
