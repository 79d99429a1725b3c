// The returns policy. It reads the store and never writes it, so service checks can call it freely.

// Decides a return: "deny", "review" (the customer must confirm a quote) or "auto".
fn decide(order_id, line_ids, reason) {
    let objections = line_ids.map(|id| objection(order_id, id)).filter(|text| text != ());
    if line_ids.is_empty() {
        objections.push("No item was named.");
    }
    if !objections.is_empty() {
        return #{ decision: "deny", reasons: objections };
    }

    let quote = quote(order_id, line_ids, reason);
    let reasons = [];
    if quote.restocking_fee > 0 {
        reasons.push(`Opened electronics carry a restocking fee of ${money(quote.restocking_fee)}.`);
    }
    if quote.net > data.policy.automatic_limit {
        reasons.push(`The refund is over the automatic limit of ${money(data.policy.automatic_limit)}.`);
    }
    #{ decision: if reasons.is_empty() { "auto" } else { "review" }, reasons: reasons, quote: quote }
}

// Why one line cannot be returned, or () if it can.
fn objection(order_id, line_id) {
    let order = data.orders[order_id];
    let line = order.lines.find(|line| line.id == line_id);
    if line == () {
        return `Order ${order_id} has no line ${line_id}.`;
    }
    if order.delivered == () {
        return `Order ${order_id} has not been delivered yet.`;
    }
    if line.final_sale == true {
        return `${line.name} was a final sale.`;
    }
    if line_id in (store.returned[order_id] ?? []) {
        return `${line.name} has already been returned.`;
    }
    let age = days_between(order.delivered, now);
    let window = data.policy.window_days[line.category];
    if age > window {
        return `${line.name} was delivered ${age} days ago, past the ${window}-day window for ${line.category}.`;
    }
}

fn quote(order_id, line_ids, reason) {
    let order = data.orders[order_id];
    let lines = order.lines.filter(|line| line.id in line_ids);
    let goods = 0;
    let fee = 0;
    for line in lines {
        let value = line.price * line.quantity;
        goods += value;
        if line.category == "electronics" && line.opened == true {
            fee += cents(value * data.policy.restocking_rate);
        }
    }
    let shipping_repaid = store.refunds.some(|refund| refund.order_id == order_id && refund.shipping > 0);
    let shipping = if reason in data.policy.our_fault && !shipping_repaid { order.shipping } else { 0 };
    #{
        order_id: order_id,
        line_ids: line_ids,
        items: lines.map(|line| line.name),
        goods: goods,
        restocking_fee: fee,
        shipping: shipping,
        net: goods - fee + shipping,
        card: order.card,
    }
}
