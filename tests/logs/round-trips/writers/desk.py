"""What the writers share: the tools, the user's side of the conversation, and the saving of an export."""

import gzip
import json
import os
import re
import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TRIAGE, BILLING, CLERK, TITLE = "Find orders.", "Refund orders.", "Give prices.", "Write a title."
INSTRUMENTATION = sys.argv[1]
if INSTRUMENTATION.endswith("-whole"):
    os.environ["OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"] = "1000"

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)


def lookup(order: str) -> dict:
    """Find an order."""
    if order != "A1":
        raise LookupError("no such order")
    return {"order": order, "total": 20}


def refund(order: str) -> dict:
    """Pay an order back."""
    return {"paid": order}


async def talk(hear, decide, write_title):
    """Plays the whole conversation as one turn of Runthrough's. Each step is a trace, as in a web server."""
    sys.stdin.readline()
    for step in json.loads(Path("talk.json").read_text()):
        for _ in range(step.get("times", 1)):
            with trace.get_tracer("desk").start_as_current_span("POST /chat", attributes={"session.id": "s1"}):
                await (hear(step["user"]) if "user" in step else decide(step["approves"]))
                if step.get("wants_title"):
                    await write_title(f"Name this chat: {step['user']}")


def save(name, content):
    text = content if isinstance(content, str) else json.dumps(content, default=str)
    # Stack traces name files.
    text = re.sub(r"(?:/[\w.-]+)+/([\w-]+\.py)", r"\1", text)
    Path("..", f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def finish(framework):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    if INSTRUMENTATION != "none":
        save(f"{framework}.{INSTRUMENTATION}", MessageToDict(encode_spans(exporter.get_finished_spans())))
    print(json.dumps({"reply": "Saved."}), flush=True)
