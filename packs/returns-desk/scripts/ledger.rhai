// The books: what was charged, and the refunds and tickets that a session records.

// Ids as a model may send them, trimmed, in upper case and each once.
fn tidy_ids(ids) {
    let tidy = [];
    for id in ids {
        id.trim();
        id.make_upper();
        if id !in tidy {
            tidy.push(id);
        }
    }
    tidy
}

fn total(charges) {
    charges.reduce(|sum, charge| sum + charge.amount, 0)
}

// The ids of the charges that share an amount with another, whatever their dates.
fn duplicates(charges) {
    let amounts = charges.map(|charge| charge.amount);
    charges
        .filter(|charge| amounts.filter(|amount| amount == charge.amount).len() > 1)
        .map(|charge| charge.id)
}

fn statement(order_id) {
    let charges = data.orders[order_id].charges;
    #{ total: total(charges), duplicates: duplicates(charges) }
}

fn impact(amount) {
    if amount > 250 { "high" } else if amount >= 50 { "medium" } else { "low" }
}

// Pays a quote from `policy::quote`, and returns the refund.
fn record_refund(quote, authority) {
    let refund = #{
        rma: new_id("RMA-######"),
        order_id: quote.order_id,
        line_ids: quote.line_ids,
        amount: quote.net,
        shipping: quote.shipping,
        card: quote.card,
        authority: authority,
    };
    store.refunds.push(refund);
    store.returned[quote.order_id] = (store.returned[quote.order_id] ?? []) + quote.line_ids;
    refund
}

fn record_ticket(dispute) {
    store.tickets.push(#{
        id: new_id("ESC-#####"),
        charge_ids: dispute.charge_ids,
        category: dispute.category,
        summary: dispute.description,
        impact: impact(dispute.amount),
        amount: dispute.amount,
        opened_at: now,
    });
}
