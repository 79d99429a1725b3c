"""An agent that finds a policy by its embedding, and gives a structured answer."""

import json
import sys

from pydantic import BaseModel
from pydantic_ai import Agent, Embedder

POLICIES = ["Parcels are shipped on weekdays.", "Shoes can be returned for thirty days."]


class Advice(BaseModel):
    text: str
    days: int


embedder = Embedder("openai:text-embedding-3-small")
agent = Agent("openai:gpt-6-luna", instructions="Answer from the policies.", output_type=Advice)


@agent.tool_plain
async def find_policy(question: str) -> str:
    """Find the policy that is nearest to a question."""
    wanted, *vectors = (await embedder.embed_documents([question, *POLICIES])).embeddings
    likeness = [sum(a * b for a, b in zip(wanted, vector, strict=True)) for vector in vectors]
    return POLICIES[likeness.index(max(likeness))]


history = []
for line in sys.stdin:
    result = agent.run_sync(json.loads(line)["user"], message_history=history)
    history = result.all_messages()
    print(json.dumps({"reply": result.output.model_dump_json()}))
