"""The scripted model as an HTTP server on loopback."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Protocol, Self

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from proveout.profile import ProviderKind
from proveout.script import SCRIPTED_HEADER, Script
from proveout.wire.payloads import DONE, Json, json_object
from proveout_gateway.scripted import chat, messages
from proveout_gateway.scripted.player import Answer, Prompt, ScriptError, play


class Dialect(Protocol):
    def read(self, request: Json, size_bytes: int) -> Prompt: ...

    def whole(self, answer: Answer) -> Json: ...

    def stream(self, answer: Answer, request: Json) -> Iterator[Json]: ...


_DIALECTS: dict[str, Dialect] = {"/v1/chat/completions": chat, "/v1/messages": messages}


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They belong to the command that hosts us.


class ScriptedServer:
    def __init__(self, script: Script, listener: socket.socket) -> None:
        self.served: list[Answer] = []
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._script = script
        routes = [Route(path, partial(self._answer, dialect), methods=["POST"]) for path, dialect in _DIALECTS.items()]
        routes.append(Route("/v1/messages/count_tokens", _count_tokens, methods=["POST"]))
        config = uvicorn.Config(
            Starlette(routes=routes),
            headers=[(SCRIPTED_HEADER, "true")],
            lifespan="off",
            log_config=None,
            access_log=False,
            # Longer than any run, so that the server never closes a connection just as a request arrives on it.
            timeout_keep_alive=30 * 24 * 3600,
            timeout_graceful_shutdown=1,
        )
        self._server = _Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    @classmethod
    async def start(cls, script: Script, port: int = 0) -> Self:
        """Connections are accepted from the moment this returns."""
        return cls(script, socket.create_server(("127.0.0.1", port), backlog=1024))

    def base_url(self, kind: ProviderKind) -> str:
        return f"{self.url}/v1" if kind in (ProviderKind.OPENAI, ProviderKind.GITHUB) else self.url

    async def stop(self) -> None:
        self._server.should_exit = True
        await self._serving

    async def _answer(self, dialect: Dialect, request: Request) -> Response:
        body = await request.body()
        asked = json_object(body.decode(errors="replace"))
        try:
            answer = play(self._script, dialect.read(asked, len(body)))
        except (ScriptError, AttributeError, LookupError, TypeError) as error:
            message = str(error) if isinstance(error, ScriptError) else f"the request is malformed ({error!r})"
            return JSONResponse({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400)
        self.served.append(answer)
        if asked.get("stream"):
            return StreamingResponse(_server_sent(dialect.stream(answer, asked)), media_type="text/event-stream")
        return JSONResponse(dialect.whole(answer))


async def _count_tokens(request: Request) -> Response:
    return JSONResponse({"input_tokens": len(await request.body()) // 4})


async def _server_sent(events: Iterable[Json]) -> AsyncIterator[str]:
    for event in events:
        if event is DONE:
            yield "data: [DONE]\n\n"
        else:
            name = f"event: {event['type']}\n" if "type" in event else ""
            yield f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"
