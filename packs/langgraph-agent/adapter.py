import json
import os
import sqlite3
import sys
from typing import Any

from agent import graph

db = sqlite3.connect(os.environ["TICKETS_DB"])  # its own connection sees only what the agent committed
db.row_factory = sqlite3.Row
messages: list[Any] = []
for turn in map(json.loads, sys.stdin):
    db.executemany("INSERT INTO bookings VALUES (:code, :show, :price)", turn.get("store", {}).get("bookings", []))
    db.commit()
    messages.append({"role": "user", "content": turn["user"]})
    steps: list[Any] = list(graph.stream({"messages": list(messages), "now": turn["now"], "intent": ""}))
    messages += [message for step in steps for update in step.values() for message in update.get("messages", [])]
    store = {table: [dict(row) for row in db.execute(f"SELECT * FROM {table}")] for table in ("bookings", "refunds")}
    print(json.dumps({"reply": messages[-1]["content"], "path": [node for s in steps for node in s], "store": store}))
