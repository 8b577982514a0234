"""Servers on loopback that stand for providers, mirrors and proxies."""

import asyncio
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from proveout.script import Script
from proveout_gateway.scripted.server import ScriptedServer

OUTSIDE = "127.0.0.2"
"""Loopback, but not among the names that a sandbox keeps for its own servers."""


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_any(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, self.body))
        self.server.handler(self)

    do_GET = do_POST = do_CONNECT = do_any  # noqa: N815

    def answer(self, body, status=200, **headers):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def begin_stream(self):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    def __init__(self, handler, authority=None, host=OUTSIDE, names=()):
        super().__init__((host, 0), Request)
        self.handler, self.requests = handler, []
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert(host, *names).configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.place = f"{host}:{self.server_port}"
        self.url = f"{'https' if authority else 'http'}://{self.place}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """Clients hang up on purpose in these tests."""

    def stop(self):
        self.shutdown()
        self.server_close()


def completion(text="ok", prompt_tokens=10, completion_tokens=2):
    return {
        "model": "m",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens},
    }


@contextmanager
def scripted_model(*steps, branches=()):
    """The product's scripted model in this process, where a test can ask it what it served."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    script = msgspec.convert({"steps": steps, "branches": branches}, Script)

    async def start():
        return ScriptedServer(script)

    server = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(server.stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def assert_tokens_are_those_served(usage, server):
    assert usage["calls"] == len(server.served) > 0
    for name in ("input_tokens", "output_tokens", "cache_read_tokens", "reasoning_tokens"):
        assert usage[name] == sum(getattr(answer.usage, name) for answer in server.served), name
