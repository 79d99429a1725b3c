fn refund(args) {
    let refund = #{ order: args.order, amount: args.amount };
    // The bug. Take the slashes off the next line to fix it.
    // store.refunds.push(refund);
    #{ status: "paid" }
}
