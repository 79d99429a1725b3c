"""Asks each vendor's own client for embeddings, models and token counts, and reports what it got."""

import json
import sys

import anthropic
import openai
from google import genai

HELLO = [{"role": "user", "content": "Hello"}]

for _ in sys.stdin:
    with genai.Client() as gemini:
        embed = openai.OpenAI().embeddings.create
        packed = embed(model="any", input=["a", "b"], dimensions=8).data
        plain = embed(model="any", input="a", dimensions=8, encoding_format="float").data
        small = gemini.models.embed_content(model="any", contents="a", config={"output_dimensionality": 4})
        store = {
            "sizes": [len(packed[0].embedding), len(small.embeddings[0].values)],
            "stable": packed[0].embedding == plain[0].embedding != packed[1].embedding,
            "models": [
                openai.OpenAI().models.list().data[0].id,
                anthropic.Anthropic().models.retrieve("mine").id,
                next(iter(gemini.models.list())).name,
            ],
            "tokens": [
                openai.OpenAI().responses.input_tokens.count(model="any", input="Hello").input_tokens,
                anthropic.Anthropic().messages.count_tokens(model="any", messages=HELLO).input_tokens,
                gemini.models.count_tokens(model="any", contents="Hello").total_tokens,
            ],
        }
    print(json.dumps({"reply": "", "store": store}))
