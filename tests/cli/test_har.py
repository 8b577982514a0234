import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from mitmproxy.addons.savehar import SaveHar
from mitmproxy.test import tflow
from mitmproxy.websocket import WebSocketMessage

from proveout_cli.commands.har import har
from tests.support.project import CHECKOUT
from tests.support.upstream import completion
from tests.support.wire import CHAT, entry, sse

RECORDINGS = sorted((CHECKOUT.parent / "shared/data/har").glob("*.har"))
URL = f"https://a.example{CHAT}"


@pytest.fixture
def read(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PROVEOUT_HOME", str(tmp_path))

    def read_file(content):
        if not isinstance(content, Path):
            (tmp_path / "a.har").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        har(content if isinstance(content, Path) else tmp_path / "a.har", as_json=True)
        return json.loads(capsys.readouterr().out)

    return read_file


@pytest.mark.skipif(not RECORDINGS, reason="the providers' recordings are kept outside the repository")
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_real_recording_gives_its_expected_values(read, path):
    found, expected = read(path), json.loads(path.with_suffix(".expected.json").read_text())
    found["tool_calls"] = [tool["name"] for tool in found["tool_calls"]]
    assert {key: found[key] for key in expected} == expected
    assert bool(found["usage_incomplete"]) == (path.stem == "chat-openai-stream-no-usage")


def test_a_har_that_mitmproxy_writes_is_read_with_its_websocket(read):
    call, socket = tflow.tflow(resp=True), tflow.twebsocketflow(messages=False)
    call.request.method, call.request.url, call.request.content = "POST", URL, b"{}"
    call.response.content = json.dumps(completion()).encode()
    call.response.encode("gzip")
    socket.request.url = "https://a.example/v1/responses"
    done = {"type": "response.completed", "response": {"id": "r", "usage": {"input_tokens": 5, "output_tokens": 1}}}
    for from_client, message in ((True, {"type": "response.create"}), (False, done)):
        socket.websocket.messages.append(WebSocketMessage(1, from_client, json.dumps(message).encode()))
    found = read(SaveHar().make_har([call, socket, tflow.tflow(err=True)]))
    assert (found["calls"], found["input_tokens"], found["usage_incomplete"]) == (2, 15, [])


def test_the_habits_of_chrome_and_dev_proxy_are_understood(read):
    stream = sse({"choices": [{"delta": {"content": "é"}}]}, completion(), "[DONE]").encode()
    request = {
        "method": "POST",
        "url": URL,
        "headers": [{"name": ":authority", "value": "a.example"}],
        "postData": {"text": "{}"},
    }
    chrome = {
        "_initiator": {"type": "script", "source": "lone \udc00 \ud800, a pair \U0001f600, a path C:\\udc00"},
        "request": request,
        "response": {
            "status": 200,
            "_error": None,
            "content": {"encoding": "base64", "text": base64.b64encode(stream).decode()},
        },
        "timings": {"dns": -1, "wait": 1.5, "_blocked_queueing": 0.3},
    }
    dev_proxy = {
        "request": request | {"cookies": None, "headers": [{"name": "a", "value": None}]},
        "response": {"status": 200, "statusText": None, "content": {"text": stream.decode()}},
    }
    bodiless = {
        "request": request,
        "response": {"status": 200, "content": {"size": 9, "mimeType": "text/event-stream"}},
    }
    others = [{"request": {"method": method, "url": url}} for method, url in (("OPTIONS", URL), ("GET", "data:,["))]
    found = read(
        b"\xef\xbb\xbf" + json.dumps({"log": {"pages": [], "entries": [chrome, dev_proxy, bodiless, *others]}}).encode()
    )
    assert (found["calls"], found["input_tokens"]) == (3, 20)
    assert found["usage_incomplete"] == ["the answer's body was not recorded (the HAR has none)"]


def test_a_har_without_model_calls_has_unknown_tokens_and_not_zero(read):
    found = read({"log": {"entries": []}})
    assert (found["calls"], found["input_tokens"], found["format"]) == (0, None, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a HAR file"),
        (b"\x89PNG\r\n", "not a HAR file"),
        (b'{"name": "package"}', "no list at log.entries"),
        (b'{"log": {"entries": [1]}}', "entry 1 is not a HAR entry"),
        (
            b'{"log": {"entries": [{"request": {"method": "GET", "url": "x"}}, {"requ',
            "breaks off or is damaged after entry 1",
        ),
    ],
)
def test_a_file_that_is_not_a_har_gets_a_one_line_error(project, content, message):
    done = project.cli("har", project.write("a.har", content), expect=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


def test_a_500_mb_har_is_read_in_bounded_memory(project):
    result = {"role": "tool", "tool_call_id": "t", "content": "x" * 500_000}
    one = msgspec.json.encode(entry(CHAT, completion("y" * 500_000), request={"messages": [result]}))
    with open(path := project.folder / "large.har", "wb") as file:
        file.writelines([b'{"log": {"entries": [', *[one, b","] * 499, one, b"]}}"])
    assert os.path.getsize(path) > 500e6
    # Measured by the process itself: what a parent is told includes the parent's own size at the fork.
    code = "import sys; from proveout_cli.main import dispatch; dispatch(sys.argv[1:])"
    code += "; print(open('/proc/self/status').read(), file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", code, "har", path, "--json"], env=project.env, capture_output=True, text=True
    )
    path.unlink()
    assert json.loads(done.stdout)["input_tokens"] == 5000
    assert int(done.stderr.partition("VmHWM:")[2].split()[0]) < 150_000
