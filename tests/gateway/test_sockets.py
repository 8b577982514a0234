"""WebSockets to servers on loopback, over TLS and through the gateway as a proxy."""

import json
import ssl
import threading

import pytest
from websockets.sync.server import serve

from tests.support.upstream import OUTSIDE

VALUE = "canary-0123456789abcdef"


@pytest.fixture
def socket_server(project):
    servers = []

    def start(handler):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        project.trusted_authority().issue_cert(OUTSIDE).configure_cert(context)
        servers.append(server := serve(handler, OUTSIDE, 0, ssl=context))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"{OUTSIDE}:{server.socket.getsockname()[1]}"

    yield start
    for server in servers:
        server.shutdown()


def test_a_secret_is_swapped_in_messages_both_ways(project, socket_server):
    received = []

    def echo(socket):
        received.append(socket.recv())
        socket.send(received[0])

    place = socket_server(echo)
    source = f"""import os
from websockets.sync.client import connect
with connect("wss://{place}/") as socket:
    socket.send(os.environ["TOKEN"])
    print(socket.recv() == os.environ["TOKEN"])"""
    agent = project.python_agent(source, secrets={"TOKEN": {"from_env": "REAL", "hosts": [place]}})
    run = project.run_one(project.scenario(), agent, env={"REAL": VALUE})
    assert (received, project.reply(run)) == ([VALUE], "True\n")


def test_a_rate_limit_inside_a_socket_cools_the_key_and_frames_hold_no_key(project, socket_server):
    used = []

    def provider(socket):
        used.append(key := socket.request.headers["authorization"].removeprefix("Bearer "))
        socket.recv()
        limited = {"type": "error", "status": 429, "error": {"message": f"slow down, {key}"}}
        done = {"type": "response.completed", "response": {"id": "r", "usage": {"input_tokens": 5, "output_tokens": 1}}}
        socket.send(json.dumps(limited if key.endswith("a") else done))

    place = socket_server(provider)
    for name in "ab":
        project.write(f"keys/{name}", f"{VALUE}-{name}")
    source = f"""import os
from websockets.sync.client import connect
headers = {{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
for _ in range(3):
    with connect("wss://{place}/v1/responses", additional_headers=headers) as socket:
        socket.send('{{"type": "response.create", "model": "m"}}')
        print("canary" in socket.recv(), end=" ")"""
    agent = project.python_agent(source, provider={"base_url": f"https://{place}/v1", "key_env": "KEY"})
    run = project.run_one(project.scenario(network="none"), agent, env={"KEY_FILE": "keys"})
    assert [key[-1] for key in used] == ["a", "b", "b"] and project.reply(run) == "False False False "
    assert (run["usage"]["calls"], run["usage"]["input_tokens"]) == (3, 10)
    assert project.stored_files_with(VALUE) == []
