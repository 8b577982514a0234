"""An HTTP and WebSocket server on loopback, inside the running event loop."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import BaseRoute

from proveout.wire.payloads import DONE, Json
from proveout_gateway.bodies import MAX_BODY_BYTES


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They belong to the command that hosts us.


class LoopbackServer:
    def __init__(self, routes: Sequence[BaseRoute], port: int = 0, headers: Sequence[tuple[str, str]] = ()) -> None:
        """Connections are accepted from the moment this returns."""
        listener = socket.create_server(("127.0.0.1", port), backlog=1024)
        # asyncio sets this only on sockets that it made itself. Without it, each small write can wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            Starlette(routes=routes),
            headers=list(headers),
            lifespan="off",
            log_config=None,
            access_log=False,
            ws="websockets-sansio",
            ws_max_size=MAX_BODY_BYTES,
            ws_ping_interval=None,
            # Longer than any run, so that the server never closes a connection just as a request arrives on it.
            timeout_keep_alive=30 * 24 * 3600,
            timeout_graceful_shutdown=1,
        )
        self._server = _Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    async def stop(self) -> None:
        self._server.should_exit = True
        await self._serving


def invalid_request(message: str) -> Json:
    return {"type": "error", "status": 400, "error": {"type": "invalid_request_error", "message": message}}


def refusal(message: str) -> JSONResponse:
    return JSONResponse(invalid_request(message), 400)


def event_stream(events: Iterable[Json]) -> StreamingResponse:
    async def lines() -> AsyncIterator[str]:
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            yield "data: [DONE]\n\n" if event is DONE else f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream")
