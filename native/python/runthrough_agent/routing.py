"""Sends every request for a model to the run's endpoint, whatever address its client was given."""

import http.client
import json
import os
import re
import socket
import ssl
import urllib.request
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from .hooks import when_imported, wrap

#: What clients find in the environment as the agent loads.
PLACEHOLDER = "http://model.runthrough.invalid"
VENDOR_HOST = re.compile(r"model\.runthrough\.invalid|" + os.environ.get("RUNTHROUGH_VENDORS", "(?!)"))
MODEL_PATH = re.compile(
    r"(/chat/completions|:(generateContent|streamGenerateContent|embedContent|batchEmbedContents))/?$"
)
#: A tool's own service may have such a path too, so the request must also name a model.
COMMON_PATH = re.compile(
    r"/(responses|interactions|messages|completions|embeddings|count_tokens|api/(chat|generate))/?$"
)
NAMES_MODEL = re.compile(r"""["']model["']\s*:""")
STATE_HEADER = "x-runthrough-state"


class Router:
    """Made before the agent is imported. It leaves the requests of the agent's tools alone."""

    def __init__(self) -> None:
        #: `http://127.0.0.1:PORT`, once there is a run.
        self.endpoint: str | None = None
        #: Called before each request. It gives the agent's state, which goes along.
        self.before_request: Callable[[], str] = str
        #: A vendor that a client tried to reach in a way that cannot be redirected.
        self.stopped: str | None = None
        for name in ("httpx", "httpx2"):
            when_imported(name, self._redirect_httpx)
        when_imported("requests.adapters", self._redirect_requests)
        when_imported("aiohttp", self._redirect_aiohttp)
        self._redirect_urllib()
        self._stop_the_rest()

    def serve_from(self, endpoint: str) -> None:
        self.endpoint = endpoint
        # For a program that the agent starts, and for a client that is made from now on.
        for name, value in os.environ.items():
            if value.startswith(PLACEHOLDER):
                os.environ[name] = value.replace(PLACEHOLDER, endpoint)

    def _destination(self, url: object, body: Callable[[], object]) -> str | None:
        parts = urlsplit(str(url))
        path = parts.path.replace("%3A", ":")
        is_for_model = MODEL_PATH.search(path) or (COMMON_PATH.search(path) and NAMES_MODEL.search(str(body())))
        is_for_endpoint = f"{parts.scheme}://{parts.netloc}" == self.endpoint
        if not is_for_model and not is_for_endpoint and not VENDOR_HOST.fullmatch(parts.hostname or ""):
            return None
        if self.endpoint is None:
            raise ConnectionRefusedError(f"no model answers while the agent is imported, and {parts.path} was asked")
        return self.endpoint + parts.path + (f"?{parts.query}" if parts.query else "")

    def _headers(self) -> dict[str, str]:
        return {STATE_HEADER: json.dumps(self.before_request())}

    def _redirect_httpx(self, httpx: Any) -> None:
        # A transport of our own has no proxy, and leaves no connection that two runs could share.
        options = {
            "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            "limits": httpx.Limits(max_keepalive_connections=0),
        }

        def redirected(request: Any) -> Any:
            url = self._destination(request.url, lambda: getattr(request, "_content", b""))
            headers = {**request.headers, **self._headers(), "host": "127.0.0.1"} if url else {}
            return url and httpx.Request(request.method, url, headers=headers, stream=request.stream)

        @wrap(httpx.HTTPTransport, "handle_request")
        def send(original: Callable[..., Any], transport: Any, request: Any) -> Any:
            ours = redirected(request)
            return original(httpx.HTTPTransport(**options), ours) if ours else original(transport, request)

        @wrap(httpx.AsyncHTTPTransport, "handle_async_request")
        async def send_async(original: Callable[..., Any], transport: Any, request: Any) -> Any:
            ours = redirected(request)
            return await (original(httpx.AsyncHTTPTransport(**options), ours) if ours else original(transport, request))

    def _redirect_requests(self, adapters: Any) -> None:
        @wrap(adapters.HTTPAdapter, "send")
        def send(original: Callable[..., Any], adapter: Any, request: Any, *args: Any, **options: Any) -> Any:
            if url := self._destination(request.url, lambda: request.body):
                request.url = url
                request.headers.update(self._headers())
                return original(adapters.HTTPAdapter(), request, stream=options.get("stream", False))
            return original(adapter, request, *args, **options)

    def _redirect_aiohttp(self, aiohttp: Any) -> None:
        @wrap(aiohttp.ClientSession, "_request")
        async def send(original: Callable[..., Any], session: Any, method: str, url: Any, **options: Any) -> Any:
            if ours := self._destination(session._build_url(url), lambda: options.get("json") or options.get("data")):
                url = ours
                options.update(proxy=None, headers={**(options.get("headers") or {}), **self._headers()})
            return await original(session, method, url, **options)

    def _redirect_urllib(self) -> None:
        @wrap(urllib.request.OpenerDirector, "open")
        def send(
            original: Callable[..., Any], opener: Any, asked: Any, data: Any = None, *args: Any, **more: Any
        ) -> Any:
            request = urllib.request.Request(asked) if isinstance(asked, str) else asked
            body = request.data if data is None else data
            if url := self._destination(request.full_url, lambda: body):
                ours = urllib.request.Request(
                    url, body, {**request.headers, **self._headers()}, method=getattr(request, "method", None)
                )
                return original(urllib.request.build_opener(urllib.request.ProxyHandler({})), ours)
            return original(opener, asked, data, *args, **more)

    def _stop_the_rest(self) -> None:
        def stop(what: str) -> None:
            self.stopped = what
            raise ConnectionRefusedError(f"Runthrough serves this run's model, so {what} is not reached")

        @wrap(socket, "getaddrinfo")
        def look_up(original: Callable[..., Any], host: str | bytes | None, *args: Any, **options: Any) -> Any:
            name = host.decode() if isinstance(host, bytes) else host or ""
            if VENDOR_HOST.fullmatch(name.lower()):
                stop(name)
            return original(host, *args, **options)

        @wrap(http.client.HTTPConnection, "set_tunnel")
        def tunnel(original: Callable[..., Any], connection: Any, host: str, *args: Any, **options: Any) -> Any:
            if VENDOR_HOST.fullmatch(host.partition(":")[0].lower()):
                stop(host)
            return original(connection, host, *args, **options)

        @wrap(http.client.HTTPConnection, "putrequest")
        def put(original: Callable[..., Any], connection: Any, method: str, url: str, *args: Any, **more: Any) -> Any:
            if MODEL_PATH.search(urlsplit(url).path) and f"http://{connection.host}:{connection.port}" != self.endpoint:
                stop(connection.host)
            return original(connection, method, url, *args, **more)
