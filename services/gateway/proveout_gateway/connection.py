"""One connection from a sandbox. mitmproxy speaks HTTP and TLS, and calls the hooks here for every decision."""

import asyncio
import inspect
import time
from functools import partial
from typing import cast

from mitmproxy import connection, http, options, tls
from mitmproxy.net.http.url import hostport
from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy import commands, layer, layers, mode_specs, server
from mitmproxy.proxy.layers.http import HTTPMode
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy
from mitmproxy.proxy.layers.websocket import WebSocketMessageInjected
from mitmproxy.proxy.server_hooks import ServerConnectionHookData
from mitmproxy.websocket import WebSocketMessage

from proveout.errors import describe
from proveout.text import one_line
from proveout_gateway.answers import clean_held_answer, prepare_answer
from proveout_gateway.bodies import MAX_BODY_BYTES
from proveout_gateway.engine import ConnectionOptions, Engine
from proveout_gateway.exchange import Exchange
from proveout_gateway.model_calls import heed_refusal, is_providers, json_answer, redirect_to_model, send_to_model
from proveout_gateway.routing import RefusedError, Route, Router
from proveout_gateway.secret_swap import swap_into, swapping_in
from proveout_gateway.session import RunSession
from proveout_gateway.sockets import ModelSocket

_MODE = mode_specs.ProxyMode.parse("regular")
_HUNG_UP = "the agent hung up or was stopped"


class Connection(server.LiveConnectionHandler):
    def __init__(
        self,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        session: RunSession,
        engine: Engine,
        router: Router,
        host_port: int | None,
    ) -> None:
        """With `host_port`, the connection is one to that port of the user's own machine."""
        self._options = ConnectionOptions(engine.options)
        super().__init__(*streams, cast(options.Options, self._options), _MODE)
        self._session, self._engine, self._router, self._host_port = session, engine, router, host_port
        self._routes: dict[tuple[str, int], Route] = {}
        self._open: dict[str, Exchange] = {}
        self._sockets: dict[str, ModelSocket] = {}
        self._names: dict[str, tuple[str, int]] = {}
        self._opened_tunnel: http.HTTPFlow | None = None
        context = self.layer.context
        if host_port is None:
            self.layer = layers.HttpLayer(context, HTTPMode.regular)
        else:
            context.server.address = ("localhost", host_port)
            self._routes[context.server.address] = Route()
            # Left alone unless a secret must go into it, since it need not be HTTP.
            if session.secrets_for("localhost", host_port, encrypted=False):
                self.layer = layers.HttpLayer(context, HTTPMode.transparent)
            else:
                self.layer = layers.TCPLayer(context, ignore=True)

    async def serve(self) -> None:
        self._session.connections.add(self)
        try:
            await self.handle_client()
        finally:
            self.cut()
            self._session.connections.discard(self)

    def cut(self) -> None:
        while self._sockets:
            flow_id, socket = self._sockets.popitem()
            del self._open[flow_id]
            socket.close(_HUNG_UP, client_left=True)
        for exchange in list(self._open.values()):
            exchange.error, exchange.client_left = _HUNG_UP, True
            self._finish(exchange.flow)
        if (client := self.transports.get(self.client)) and client.handler:
            client.handler.cancel()

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if (handler := getattr(self, f"_on_{hook.name}", None)) is None:
            return
        (subject,) = hook.args()
        try:
            if inspect.isawaitable(result := handler(subject)):
                await result
        except RefusedError as refusal:
            self._refuse(subject, refusal)
        except Exception as error:
            # mitmproxy would go on as if the hook had approved.
            self._session.broke = describe(error)
            self._routes.clear()
            if isinstance(subject, http.HTTPFlow) and subject.killable:
                subject.kill()
            self.cut()

    # Tunnels

    async def _on_http_connect(self, flow: http.HTTPFlow) -> None:
        host, port, session = flow.request.host, flow.request.port, self._session
        self._begin(flow)
        # A tunnel to the provider is judged by each request inside it, so that it works under `network: none`.
        route = None if is_providers(session, host, port) else await self._route_outside(flow, "https")
        if route is None or session.secrets_for(host, port, encrypted=True):
            self._opened_tunnel = flow
            del self._open[flow.id]
        # Connect at once where we can, so that a failure is the answer to CONNECT and a server may speak first.
        self._options.connection_strategy = "lazy" if self._opened_tunnel or (route and route.proxy) else "eager"

    def _on_next_layer(self, inside: layer.NextLayer) -> None:
        context = inside.context
        if self._opened_tunnel:
            if context.client.tls or not b"\x16".startswith(inside.data_client()[:1]):
                inside.layer = layers.HttpLayer(context, HTTPMode.transparent)
            elif starts_like_tls_record(inside.data_client()):
                inside.layer = layers.ClientTLSLayer(context)
        elif context.server.via:
            stack = HttpUpstreamProxy.make(context, send_connect=True)
            stack /= layers.TCPLayer(context, ignore=True)
            inside.layer = stack[0]
        else:
            inside.layer = layers.TCPLayer(context, ignore=True)

    def _on_tls_start_client(self, data: tls.TlsData) -> None:
        self._engine.tls.tls_start_client(data)

    def _on_tls_failed_client(self, _: tls.TlsData) -> None:
        if flow := self._opened_tunnel:
            distrust = "the client does not trust the gateway's CA, which is in SSL_CERT_FILE and NODE_EXTRA_CA_CERTS"
            self._begin(flow).refused = one_line(f"{flow.request.host}:{flow.request.port}: {distrust}", 400)
            self._finish(flow)

    # Requests

    async def _on_requestheaders(self, flow: http.HTTPFlow) -> None:
        exchange, request, session = self._begin(flow), flow.request, self._session
        self._options.hold_bodies(held=True)
        if flow.error:
            return
        if self._opened_tunnel:
            request.scheme = "https" if self.client.tls else "http"
        if self._host_port is None and redirect_to_model(exchange, session):
            self._take(self._router.trusted(request.scheme, request.host, request.port), flow)
            return
        if self._host_port is None:
            await self._route_outside(flow, request.scheme)
        if secrets := session.secrets_for(request.host, request.port, encrypted=request.scheme == "https"):
            exchange.outgoing = swapping_in(secrets)
            exchange.incoming = session.redactor.including({s.value.encode(): s.stand_in.encode() for s in secrets})
            # Or a server that hosts many sites could be made to hand the secret to another of them.
            request.headers["host"] = hostport(request.scheme, request.host, request.port)
        else:
            request.stream = True
            self._options.hold_bodies(held=False)

    async def _on_request(self, flow: http.HTTPFlow) -> None:
        if (exchange := self._open.get(flow.id)) is None or flow.response:
            return
        request, session = flow.request, self._session
        if exchange.to_model and session.model:
            await send_to_model(exchange, session, session.model)
        elif exchange.outgoing:
            swap_into(request, session.secrets_for(request.host, request.port, encrypted=request.scheme == "https"))
            self._options.hold_bodies(held=False)
        exchange.sent = flow.response is None
        if flow.id not in self._open and flow.killable:
            flow.kill()  # The turn ended while the call waited, and it would go unrecorded.

    async def _route_outside(self, flow: http.HTTPFlow, scheme: str) -> Route:
        request = flow.request
        route = await self._router.checked(self._session.policy, scheme, request.host, request.port)
        self._take(route, flow)
        return route

    def _take(self, route: Route, flow: http.HTTPFlow) -> None:
        self._routes[flow.request.host, flow.request.port] = route
        via = (route.proxy.scheme, (route.proxy.host, route.proxy.port)) if route.proxy else None
        if route.proxy:
            self._routes[route.proxy.host, route.proxy.port] = Route(proxy=route.proxy)
        if flow.server_conn.via != via:
            if flow.server_conn.timestamp_start:
                flow.server_conn = connection.Server(address=None)
            flow.server_conn.via = via  # type: ignore[assignment]

    def _refuse(self, flow: http.HTTPFlow, refusal: RefusedError) -> None:
        reason = one_line(str(refusal), 400)
        flow.response = json_answer(refusal.status, f"Proveout's gateway refused {reason}.", "proveout_refused")
        # Clients show only the status line of a refused CONNECT.
        flow.response.data.reason = f"Proveout refused {reason}".encode("ascii", "replace")
        if exchange := self._open.get(flow.id):
            exchange.refused = reason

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
        # mitmproxy would verify the certificate against whatever name the agent gave in its own handshake.
        data.conn.sni = cast(connection.Server, data.conn).address[0]  # type: ignore[index]
        self._engine.tls.tls_start_server(data)

    # Answers

    def _on_responseheaders(self, flow: http.HTTPFlow) -> None:
        if (exchange := self._open.get(flow.id)) and flow.response:
            exchange.response = flow.response
            prepare_answer(exchange, flow.response)

    async def _on_response(self, flow: http.HTTPFlow) -> None:
        if (exchange := self._open.get(flow.id)) is None or (answer := flow.response) is None:
            return
        model = self._session.model if exchange.to_model else None
        if flow.websocket:
            if model:
                self._sockets[flow.id] = ModelSocket(exchange, self._session, model)
            return
        clean_held_answer(exchange, answer)
        self._finish(flow)
        if model:
            await heed_refusal(exchange, model, answer)
        if exchange.withheld or (exchange.injected and exchange.cut_after_bytes is not None):
            flow.kill()

    def _on_error(self, flow: http.HTTPFlow) -> None:
        if (exchange := self._open.get(flow.id)) and flow.error:
            exchange.error = flow.error.msg
            exchange.client_left = not self.client.connected
            if flow.error.msg.startswith("Request body exceeds"):
                exchange.refused = f"a request to {flow.request.host}: it is over {MAX_BODY_BYTES >> 20} MiB"
            exchange.sent &= bool(flow.server_conn.timestamp_start) and not flow.server_conn.error
        self._finish(flow)

    async def _on_websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        # Taken off mitmproxy's list, which would otherwise grow for as long as the socket lives.
        message, socket = flow.websocket.messages.pop(), self._sockets.get(flow.id)
        if (exchange := self._open.get(flow.id)) is None:
            message.drop()
            return
        if replacer := exchange.outgoing if message.from_client else exchange.incoming:
            message.content = replacer.whole(message.content)
        if socket and not message.from_client:
            await socket.from_server(message)
            if socket.must_close:
                self.cut()
        elif socket and (answer := await socket.from_client(message)):
            await self.server_event(WebSocketMessageInjected(flow, WebSocketMessage(1, False, answer)))

    def _on_websocket_end(self, flow: http.HTTPFlow) -> None:
        if socket := self._sockets.pop(flow.id, None):
            del self._open[flow.id]
            by_client = bool(flow.websocket and flow.websocket.closed_by_client)
            socket.close(_HUNG_UP if by_client else "the provider closed the WebSocket", client_left=by_client)
        self._finish(flow)

    def _begin(self, flow: http.HTTPFlow) -> Exchange:
        self._open[flow.id] = Exchange(self._session.recorder.next_number(), flow, self._session.redactor)
        return self._open[flow.id]

    def _finish(self, flow: http.HTTPFlow) -> None:
        if exchange := self._open.pop(flow.id, None):
            session, exchange.response = self._session, exchange.response or flow.response
            status = exchange.response.status_code if exchange.response else 0
            if exchange.to_model or session.recorder.is_news(f"{flow.request.method} {flow.request.url} {status}"):
                label = exchange.key.label if exchange.key else None
                session.recorder.record(exchange.number, partial(exchange.entry, time.time()), label)
            if session.model:
                session.model.under_way.discard(exchange.done)
            exchange.done.set()

    _on_http_connected = _on_http_connect_error = _finish
