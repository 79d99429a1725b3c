// Text with figures in it. Code writes it, so that no model can get an amount or an id wrong.

fn quote_table(quote) {
    let rows = [`${quote.items.join(", ")}: ${money(quote.goods)}`];
    if quote.restocking_fee > 0 {
        rows.push(`Restocking fee: ${money(-quote.restocking_fee)}`);
    }
    if quote.shipping > 0 {
        rows.push(`Shipping: ${money(quote.shipping)}`);
    }
    rows.push(`Refund to your ${quote.card}: ${money(quote.net)}`);
    rows.join("\n")
}

fn confirmation(refund, items) {
    `Your return of ${items.join(", ")} is booked as ${refund.rma}. `
        + `${money(refund.amount)} goes back to your ${refund.card}. Can I help with anything else?`
}

fn recap() {
    let lines = ["Here is what we did today."];
    for refund in store.refunds {
        lines.push(`Return ${refund.rma}: ${money(refund.amount)} to your ${refund.card}.`);
    }
    for ticket in store.tickets {
        lines.push(`Ticket ${ticket.id}: our billing team will review ${money(ticket.amount)}.`);
    }
    lines.push("Thank you for shopping at Fernhollow Outfitters.");
    lines.join("\n")
}
