"""Sends the Agents SDK's OpenInference spans to a Phoenix on loopback, and saves its two exports of them."""

import gzip
import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from phoenix.client import Client


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def wait_until(is_so):
    for _ in range(300):
        try:
            if is_so():
                return
        except httpx.HTTPError:
            pass
        time.sleep(1)
    raise TimeoutError


def save(name, text):
    Path("..", f"agents-sdk.{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


export = json.loads(gzip.decompress(Path("../agents-sdk.openinference.json.gz").read_bytes()))
count = sum(len(scope["spans"]) for resource in export["resourceSpans"] for scope in resource["scopeSpans"])
port = free_port()
settings = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_PORT": port,
    "PHOENIX_GRPC_PORT": free_port(),
    "PHOENIX_WORKING_DIR": tempfile.mkdtemp(),
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
}
server, address = subprocess.Popen(["phoenix", "serve"], env=os.environ | settings), f"http://127.0.0.1:{port}"
try:
    wait_until(lambda: httpx.get(f"{address}/healthz").is_success)
    sent = ParseDict(export, ExportTraceServiceRequest()).SerializeToString()
    headers = {"content-type": "application/x-protobuf"}
    httpx.post(f"{address}/v1/traces", content=sent, headers=headers).raise_for_status()
    spans = Client(base_url=address).spans
    wait_until(lambda: len(spans.get_spans(project_identifier="default", limit=count)) == count)
    save("phoenix", json.dumps(spans.get_spans(project_identifier="default", limit=count)))
    frame = spans.get_spans_dataframe(project_identifier="default")
    save("phoenix-frame", frame.to_json(orient="records", lines=True, date_format="iso", date_unit="us"))
finally:
    server.terminate()
