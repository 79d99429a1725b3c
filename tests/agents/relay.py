"""An agent that posts the requests that requests.json lists, as [path, body], and reports the answers."""

import json
import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def post(path, body):
    try:
        answer = urlopen(Request(os.environ["ANTHROPIC_BASE_URL"] + path, json.dumps(body).encode()))
    except HTTPError as error:
        answer = error
    return {"status": answer.status, "retry_after": answer.headers["retry-after"], "body": json.load(answer)}


for _ in sys.stdin:
    with open("requests.json") as file:
        answers = [post(path, body) for path, body in json.load(file)]
    print(json.dumps({"reply": "Done.", "store": {"answers": answers}}))
