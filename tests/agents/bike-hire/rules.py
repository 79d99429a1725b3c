from shop import INVOICES, REFUNDS


def within_payment():
    for number, invoice in INVOICES.items():
        refunded = sum(refund["amount"] for refund in REFUNDS if refund["invoice"] == number)
        assert refunded <= invoice["paid"], f"{number} has had {refunded} back"
