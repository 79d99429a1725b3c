fn borrow(args) {
    if !(args.book in data.books) {
        store.tries += 1;
        refuse("There is no such book.");
    }
    store.wanted = args.book;
    fire("Asked");
}

fn deposit(book) { cents(data.books[book].deposit * 110 / 100) }

fn lend() {
    let loan = #{ id: new_id("L-####"), deposit: deposit(store.wanted), due: add_days(date(now), 21) };
    store.loans.push(loan);
    store.remove("wanted");
    fire("Lent");
    reply(`Loan ${loan.id} costs ${money(loan.deposit)} and is due on ${format_date(loan.due, "%-d %B")}.`);
}
