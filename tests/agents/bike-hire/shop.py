"""A bike hire's data and tools, which an agent on each framework shares."""

from datetime import UTC, datetime

BIKES = {"B-1": {"out_since": None}, "B-2": {"out_since": "2027-05-01"}}
INVOICES = {"I-7": {"paid": 30}}
REFUNDS: list[dict] = []


def hire(bike: str) -> dict:
    """Hire a bike out."""
    if BIKES[bike]["out_since"]:
        raise ValueError(f"{bike} is out already")
    BIKES[bike]["out_since"] = datetime.now(UTC).date().isoformat()
    return {"hired": bike}


def refund(invoice: str, amount: int) -> dict:
    """Pay some of an invoice back."""
    REFUNDS.append({"invoice": invoice, "amount": amount})
    return {"refunded": amount}


def get_invoice(invoice: str) -> dict:
    """Look an invoice up."""
    return INVOICES.get(invoice) or {"error": "There is no such invoice."}
