fn deposit(args) {
    store.cash = (store.cash + args.amount) % 50;
}

fn move_to_card(args) {
    if store.cash >= args.amount {
        store.cash -= args.amount;
        store.card = (store.card + args.amount) % 50;
    }
}

fn borrow() {
    store.owed = (store.owed + 1) % 40;
}

fn repay() {
    if store.owed > 0 && store.cash > 0 {
        store.owed -= 1;
        store.cash -= 1;
    }
}
