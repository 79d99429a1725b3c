fn refund(args) {
    store.refunds.push(#{ order: args.order, amount: args.amount });
    #{ status: "paid" }
}
