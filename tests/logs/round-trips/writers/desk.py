"""What the writers share: the tools, the user's side of the conversation, and the saving of an export."""

import gzip
import json
import os
import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TRIAGE, BILLING, CLERK, TITLE = "Find orders.", "Refund orders.", "Give prices.", "Write a title."
INSTRUMENTATION = sys.argv[1]
if INSTRUMENTATION.endswith("-whole"):
    os.environ["OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"] = "1000"

if INSTRUMENTATION == "mlflow":
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}
    import mlflow

    mlflow.set_tracking_uri(Path(tempfile.mkdtemp(), "runs").as_uri())
    mlflow.set_experiment("desk")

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


@contextmanager
def request():
    if INSTRUMENTATION == "mlflow":
        with mlflow.start_span("POST /chat"):
            mlflow.update_current_trace(metadata={"mlflow.trace.session": "s1"})
            yield
    else:
        with trace.get_tracer("desk").start_as_current_span("POST /chat", attributes={"session.id": "s1"}):
            yield


async def talk(hear, decide, write_title):
    """Plays the whole conversation as one turn of Runthrough's. Each step is a trace, as in a web server."""
    sys.stdin.readline()
    for step in json.loads(Path("talk.json").read_text()):
        for _ in range(step.get("times", 1)):
            with request():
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

    if INSTRUMENTATION == "mlflow":
        mlflow.flush_trace_async_logging()
        traces = [own.to_dict() for own in mlflow.search_traces(return_type="list")]
        for own in traces:
            # These name the machine's user, its folders and the repository.
            own["info"]["tags"] = {}
            own["info"]["trace_metadata"] = {
                key: value for key, value in own["info"]["trace_metadata"].items() if key.startswith("mlflow.trace")
            }
        save(f"{framework}.mlflow", traces)
    elif INSTRUMENTATION != "none":
        save(f"{framework}.{INSTRUMENTATION}", MessageToDict(encode_spans(exporter.get_finished_spans())))
    print(json.dumps({"reply": "Saved."}), flush=True)
