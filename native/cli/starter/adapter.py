"""Joins your agent to Runthrough."""

import json
import os
import sys
import urllib.request

import runthrough

# Lets this file import your agent from the folder above the pack.
sys.path.append("..")


def answer(turn: runthrough.Turn) -> runthrough.Answer:
    # Replace this with a call of your agent. Its OpenAI, Anthropic or Gemini client needs no change.
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = json.dumps({"model": "any", "messages": turn.messages}).encode()
    with urllib.request.urlopen(urllib.request.Request(url, body)) as response:
        reply = json.load(response)["choices"][0]["message"]["content"]

    # To check more than words, add "store" (your business data) or "path" (the states entered).
    return {"reply": reply}


runthrough.serve(answer)
