"""An agent that exports its spans to TRACE_FILE. Its bug is that it pays an order as often as it is told to."""

import json
import os
import sys

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from pydantic_ai import Agent

Agent.instrument_all()
agent = Agent("openai:gpt-6-luna", instructions="Refund orders.")
refunds = []


@agent.tool_plain
def refund(order: str) -> str:
    """Pay an order back."""
    refunds.append(order)
    return "Refunded."


with open(os.environ.get("TRACE_FILE", os.devnull), "w") as spans:
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=spans)))
    trace.set_tracer_provider(provider)
    history = []
    for line in sys.stdin:
        result = agent.run_sync(json.loads(line)["user"], message_history=history)
        history = result.all_messages()
        print(json.dumps({"reply": result.output, "store": {"refunds": refunds}}))
