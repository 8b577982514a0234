"""One connection from a sandbox. mitmproxy speaks HTTP and TLS, and calls the hooks here for every decision."""

import asyncio
import inspect
import json
import logging
import time
from functools import partial
from typing import cast
from urllib.parse import urlsplit

from mitmproxy import http, options, tls
from mitmproxy.proxy import commands, layer, layers, mode_specs, server
from mitmproxy.proxy.layers.http import HTTPMode
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from proveout.errors import describe
from proveout.questions import GATEWAY_PORT
from proveout.text import one_line
from proveout_gateway.bodies import decode_body
from proveout_gateway.engine import ConnectionOptions, Engine
from proveout_gateway.exchange import Exchange
from proveout_gateway.model_route import provider_url
from proveout_gateway.routing import RefusedError, Route, Router
from proveout_gateway.scrubbing import Scrubber
from proveout_gateway.session import RunSession

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_MODE = mode_specs.ProxyMode.parse("regular")
logger = logging.getLogger(__name__)


class Connection(server.LiveConnectionHandler):
    def __init__(
        self,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        session: RunSession,
        engine: Engine,
        router: Router,
    ) -> None:
        self._options = ConnectionOptions(engine.options)
        super().__init__(*streams, cast(options.Options, self._options), _MODE)
        self.layer = layers.HttpLayer(self.layer.context, HTTPMode.regular)
        self._session, self._engine, self._router = session, engine, router
        self._routes: dict[tuple[str, int], Route] = {}
        self._open: dict[str, tuple[int, Exchange]] = {}
        self._names: dict[str, tuple[str, int]] = {}

    async def serve(self) -> None:
        self._session.connections.add(self)
        try:
            await self.handle_client()
        finally:
            self.cut()
            self._session.connections.discard(self)

    def cut(self) -> None:
        for _, exchange in list(self._open.values()):
            exchange.error, exchange.client_left = "the agent hung up or was stopped", True
            self._finish(exchange.flow)
        if (client := self.transports.get(self.client)) and client.handler:
            client.handler.cancel()

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if handler := getattr(self, f"_on_{hook.name}", None):
            try:
                if inspect.isawaitable(result := handler(*hook.args())):
                    await result
            except Exception as error:
                # mitmproxy would go on as if the hook had approved.
                logger.error("the gateway dropped a connection: %s", describe(error))
                self._routes.clear()
                self.cut()

    # Requests

    async def _on_http_connect(self, flow: http.HTTPFlow) -> None:
        self._begin(flow)
        try:
            route = await self._route_outside(flow, "https")
        except RefusedError as refusal:
            self._refuse(flow, refusal)
        else:
            # Connect at once, so that a failure is the answer to CONNECT and a server may speak first.
            self._options.connection_strategy = "lazy" if route.proxy else "eager"

    def _on_next_layer(self, after_connect: layer.NextLayer) -> None:
        context = after_connect.context
        if context.server.via:
            stack = HttpUpstreamProxy.make(context, send_connect=True)
            stack /= layers.TCPLayer(context, ignore=True)
            after_connect.layer = stack[0]
        else:
            after_connect.layer = layers.TCPLayer(context, ignore=True)

    async def _on_requestheaders(self, flow: http.HTTPFlow) -> None:
        exchange = self._begin(flow)
        self._options.hold_bodies(held=True)
        if flow.error:
            return
        try:
            if flow.request.port == GATEWAY_PORT and flow.request.host in ("127.0.0.1", "localhost"):
                self._to_model(exchange)
            else:
                await self._route_outside(flow, flow.request.scheme)
                flow.request.stream = True
                self._options.hold_bodies(held=False)
        except RefusedError as refusal:
            self._refuse(flow, refusal)

    async def _route_outside(self, flow: http.HTTPFlow, scheme: str) -> Route:
        request = flow.request
        route = await self._router.checked(self._session.policy, scheme, request.host, request.port)
        self._take(route, flow)
        return route

    def _to_model(self, exchange: Exchange) -> None:
        request, session, model = exchange.flow.request, self._session, self._session.model
        if model is None:
            raise RefusedError("a model call: the profile names no model and no provider")
        holders = [name for name in _KEY_HEADERS if session.token in request.headers.get(name, "")]
        in_query = request.query.get("key") == session.token
        if not session.token_works or not (holders or in_query):
            raise RefusedError("a model call: it did not bring this turn's token, which is in OPENAI_API_KEY", 401)
        if not request.path.startswith("/") or request.method == "TRACE":
            raise RefusedError(f"a model call: {request.method} {request.path} is no part of a model's API", 400)
        target = urlsplit(url := provider_url(model.kind, model.base_url, request.path))
        request.url = url
        request.headers["host"] = target.netloc
        for name in holders:
            if model.key:
                request.headers[name] = f"Bearer {model.key}" if name == "authorization" else model.key
            else:
                del request.headers[name]
        if in_query:
            request.query["key"] = model.key or ""
        exchange.keeps_bodies, exchange.scrubber = True, Scrubber((model.key or "").encode())
        self._take(self._router.trusted(request.scheme, request.host, request.port), exchange.flow)

    def _take(self, route: Route, flow: http.HTTPFlow) -> None:
        self._routes[flow.request.host, flow.request.port] = route
        via = (route.proxy.scheme, (route.proxy.host, route.proxy.port)) if route.proxy else None
        if route.proxy:
            self._routes[route.proxy.host, route.proxy.port] = Route(proxy=route.proxy)
        if flow.server_conn.via != via:
            if flow.server_conn.timestamp_start:
                flow.server_conn = type(flow.server_conn)(address=None)
            flow.server_conn.via = via  # type: ignore[assignment]

    def _refuse(self, flow: http.HTTPFlow, refusal: RefusedError) -> None:
        reason = one_line(str(refusal), 400)
        self._open[flow.id][1].refused = reason
        body = {"error": {"type": "proveout_refused", "message": f"Proveout's gateway refused {reason}."}}
        flow.response = http.Response.make(refusal.status, json.dumps(body), {"content-type": "application/json"})
        # Clients show only the status line of a refused CONNECT.
        flow.response.data.reason = f"Proveout refused {reason}".encode("ascii", "replace")

    # Connections to servers

    def _on_server_connect(self, data: ServerConnectionHookData) -> None:
        """Every outgoing connection passes here, so one that no request was approved for fails."""
        name = data.server.address
        if name is None or (route := self._routes.get(name)) is None:
            data.server.error = "no route was approved"
        elif route.address:
            self._names[data.server.id] = name
            data.server.address = (route.address, name[1])

    def _on_server_connected(self, data: ServerConnectionHookData) -> None:
        # TLS and the reuse of connections go by the name. mitmproxy forbids this change on an open connection.
        if name := self._names.pop(data.server.id, None):
            object.__setattr__(data.server, "address", name)

    def _on_http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        route = self._routes.get((flow.request.host, flow.request.port))
        if route and route.proxy and route.proxy.authorization:
            flow.request.headers["proxy-authorization"] = route.proxy.authorization

    def _on_tls_start_server(self, data: tls.TlsData) -> None:
        self._engine.tls.tls_start_server(data)

    # Answers

    def _on_responseheaders(self, flow: http.HTTPFlow) -> None:
        if flow.id not in self._open or flow.response is None:
            return
        exchange, response = self._open[flow.id][1], flow.response
        if not exchange.keeps_bodies:
            response.stream = not exchange.refused
            return
        scrub = exchange.scrubber.whole
        response.headers.fields = tuple((name, scrub(value)) for name, value in response.headers.fields)
        response.data.reason = scrub(response.data.reason)
        # An error is held whole, because that is where a provider echoes the key, and it may be compressed.
        response.stream = exchange.pass_on if response.status_code < 300 else False

    def _on_response(self, flow: http.HTTPFlow) -> None:
        if flow.id in self._open and (response := flow.response) and response.raw_content:
            plain = decode_body(response.raw_content, response.headers.get("content-encoding", "")) or b""
            if (scrubbed := self._open[flow.id][1].scrubber.whole(plain)) != plain:
                response.headers.pop("content-encoding", None)
                response.content = scrubbed
        self._finish(flow)

    def _on_error(self, flow: http.HTTPFlow) -> None:
        if flow.id in self._open and flow.error:
            exchange = self._open[flow.id][1]
            exchange.error = flow.error.msg
            exchange.client_left = not self.client.connected or flow.error.msg.startswith("Request body exceeds")
        self._finish(flow)

    def _begin(self, flow: http.HTTPFlow) -> Exchange:
        self._open[flow.id] = (self._session.recorder.next_number(), exchange := Exchange(flow))
        return exchange

    def _finish(self, flow: http.HTTPFlow) -> None:
        if opened := self._open.pop(flow.id, None):
            (number, exchange), recorder = opened, self._session.recorder
            status = flow.response.status_code if flow.response else 0
            if exchange.keeps_bodies or recorder.is_news(f"{flow.request.method} {flow.request.url} {status}"):
                recorder.record(number, partial(exchange.entry, time.time()))

    _on_http_connected = _on_http_connect_error = _finish
