// A disputed charge, from the complaint to the ticket.

fn open_dispute(args) {
    // A model may make two calls in one step, before the first has its ticket.
    if store.dispute != () {
        fire("Disputed");
        return #{ accepted: false, reason: "An earlier dispute is getting its ticket. Open this one after that." };
    }
    let ids = ledger::tidy_ids(args.charge_ids);
    let charges = data.orders[store.order_id].charges.filter(|charge| charge.id in ids);
    if charges.len() != ids.len() {
        refuse(`Not all of those charges are on order ${store.order_id}.`);
    }
    for ticket in store.tickets {
        if ticket.charge_ids.some(|id| id in ids) {
            refuse(`Ticket ${ticket.id} already covers that charge.`);
        }
    }
    store.dispute = #{
        charge_ids: ids,
        description: args.description,
        amount: ledger::total(charges),
        category: if ledger::duplicates(charges).is_empty() { "wrong_amount" } else { "duplicate_charge" },
    };
    fire("Disputed");
}

// The logic state `escalate`.
fn escalate() {
    ledger::record_ticket(store.remove("dispute"));
    fire("Ticketed");
}
