"""A gym's tools, with one fault of each kind. The files beside this hang them on each framework."""

import sqlite3

db = sqlite3.connect(":memory:", check_same_thread=False)
db.executescript("CREATE TABLE lockers (code TEXT, member TEXT); INSERT INTO lockers VALUES ('L-1', NULL);")
MEMBERS = {"M-1": {"credits": 3, "plan": "basic"}, "M-2": {"credits": 0}}
DESK = {"member": "M-1"}


def get_member(member_id: str) -> dict:
    """Look up a member."""
    if member_id not in MEMBERS:
        return {"error": "There is no such member."}
    DESK["member"] = member_id
    return MEMBERS[member_id]


def quote_plan(member_id: str) -> dict:
    """Tell what a member's plan costs."""
    if member_id not in MEMBERS:
        return {"error": "There is no such member."}
    return {"plan": MEMBERS[member_id]["plan"]}


def rent_locker(code: str, member_id: str) -> dict:
    """Give a member a locker."""
    with db:
        db.execute("UPDATE lockers SET member = ? WHERE code = ?", (member_id[:8], code))
    return {"rented": code} if member_id in MEMBERS else {"error": "There is no such member."}


def claim_gift(member_id: str, word: str) -> dict:
    """Give a member the welcome gift, for the word on the poster."""
    if member_id not in MEMBERS or word != "dumbbell":
        return {"error": "That does not earn a gift."}
    MEMBERS[member_id]["credits"] += 5
    return {"credits": MEMBERS[member_id]["credits"]}


TOOLS = [get_member, quote_plan, rent_locker, claim_gift]
