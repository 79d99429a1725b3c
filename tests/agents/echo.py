"""An agent that answers with whatever JSON the user's message holds, so a test can script it."""

import json
import sys

for line in sys.stdin:
    print(json.dumps({"reply": "ok", **json.loads(json.loads(line)["user"])}))
