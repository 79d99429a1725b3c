"""OpenTelemetry spans, from three instrumentations. The argument names one."""

import os
import sys

import clients
import frameworks
from desk import save, talk
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)


def save_otlp(name):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    save(name, MessageToDict(encode_spans(exporter.get_finished_spans())))


def current():
    from pydantic_ai import Agent

    Agent.instrument_all()
    frameworks.pydantic_ai()
    save("otel-console.json", "\n".join(span.to_json() for span in exporter.get_finished_spans()))
    save_otlp("otel-otlp.json")
    if address := os.environ.get("JAEGER_ZIPKIN_URL"):
        from opentelemetry.exporter.zipkin.json import ZipkinExporter

        ZipkinExporter(endpoint=address, max_tag_value_length=1 << 20).export(exporter.get_finished_spans())


def in_one_trace(name):
    with trace.get_tracer("desk").start_as_current_span("conversation"):
        talk(clients.chat()[0])
    save_otlp(name)


def indexed():
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
    in_one_trace("otel-indexed.json")


def openinference():
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
    in_one_trace("otel-openinference.json")


globals()[sys.argv[1]]()
