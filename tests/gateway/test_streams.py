"""However a stream is cut into chunks, the agent gets the same bytes and the record says the same."""

import gzip
import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy import connection, http

from proveout.redaction import Redactor
from proveout.script import ScriptedCall, ScriptedUsage
from proveout.wire.extraction import read_entry
from proveout.wire.payloads import DONE
from proveout_gateway.exchange import Exchange
from proveout_gateway.scripted import chat, gemini, messages, responses
from proveout_gateway.scripted.player import Answer
from tests.support.wire import CHAT, GEMINI, MESSAGES, RESPONSES

DIALECTS = {CHAT: chat, MESSAGES: messages, RESPONSES: responses, GEMINI: gemini}
TEXT = "Two lines\u2028with é and 😀, long enough for several pieces."
ANSWER = Answer("m", 0, TEXT, (ScriptedCall("f", {"a": TEXT}),), ScriptedUsage(input_tokens=1205, output_tokens=159))


@cache
def body_of(path, line_end="\n"):
    events = DIALECTS[path].stream(ANSWER, {"stream_options": {"include_usage": True}})
    data = ("[DONE]" if event is DONE else json.dumps(event, ensure_ascii=False) for event in events)
    return "".join(f": keep-alive{line_end}data: {one}{line_end * 2}" for one in data).encode()


def through_gateway(path, chunks, headers=()):
    flow = http.HTTPFlow(connection.Client(peername=("a", 1), sockname=("b", 1)), connection.Server(address=None))
    flow.request = http.Request.make("POST", f"https://a.example{path}", b"{}")
    redactor = Redactor()
    redactor.learn("data-never-sent")
    exchange = Exchange(
        1, flow, redactor, http.Response.make(200, b"", dict(headers)), to_model=True, incoming=redactor, sent=True
    )
    exchange.response.raw_content = None
    passed = b"".join(piece for chunk in (*chunks, b"") for piece in exchange.pass_on(chunk))
    (call,) = read_entry(exchange.entry(flow.request.timestamp_start))
    return passed, call


@pytest.mark.parametrize("path", DIALECTS)
@given(data=st.data(), line_end=st.sampled_from(["\n", "\r\n", "\r"]), compressed=st.booleans())
def test_chunking_changes_nothing(path, data, line_end, compressed):
    body = (gzip.compress if compressed else bytes)(body_of(path, line_end))
    cuts = [0, *sorted(data.draw(st.sets(st.integers(1, len(body) - 1), max_size=30))), len(body)]
    chunks = [body[cuts[n] : cuts[n + 1]] for n in range(len(cuts) - 1)]
    passed, call = through_gateway(path, chunks, [("content-encoding", "gzip")] if compressed else [])
    assert passed == body
    assert (call.text, call.usage.input_tokens, call.usage.output_tokens, call.incomplete) == (TEXT, 1205, 159, None)
    assert [(tool.name, tool.arguments) for tool in call.tool_calls] == [("f", {"a": TEXT})]
    assert call.first_token_ms is not None


@pytest.mark.parametrize("path", DIALECTS)
@given(data=st.data())
def test_a_stream_cut_at_any_byte_has_its_true_tokens_or_says_that_it_has_not(path, data):
    body = body_of(path)
    _, call = through_gateway(path, [body[: data.draw(st.integers(1, len(body)))]])
    assert call.incomplete or (call.usage.input_tokens, call.usage.output_tokens) == (1205, 159)
    assert TEXT.startswith(call.text)


def test_the_first_token_is_the_first_generated_one_and_not_the_first_byte(monkeypatch):
    opening, rest = body_of(MESSAGES).split(b"\n\n", 1)
    with monkeypatch.context() as patch:
        patch.setattr("proveout_gateway.exchange.time", type("Clock", (), {"time": staticmethod(lambda: next(clock))}))
        patch.setattr("mitmproxy.http.time", type("Clock", (), {"time": staticmethod(lambda: 1000.0)}))
        clock = iter([1000.25, 1002.0])
        assert through_gateway(MESSAGES, [opening + b"\n\n", rest])[1].first_token_ms == 2000
