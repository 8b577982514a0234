import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.blobs import BlobStore
from proveout.wire.calls import total_usage
from proveout.wire.extraction import read_calls, read_entry
from proveout.wire.har import Har
from proveout.wire.stored import load_entry, pack, split_at_seams
from tests.support.project import CHECKOUT
from tests.support.wire import CHAT, MESSAGES, entry, sse

RECORDINGS = sorted(
    path for path in (CHECKOUT.parent / "shared/data/har").glob("*.har") if path.name.startswith(("chat", "anthropic"))
)
START = {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}


@pytest.mark.skipif(not RECORDINGS, reason="the providers' recordings are kept outside the repository")
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_real_recording_gives_its_expected_values(path):
    calls = read_calls(msgspec.json.decode(path.read_bytes(), type=Har).log.entries)
    found = msgspec.structs.asdict(total_usage([call.usage for call in calls])) | {
        "format": calls[0].format,
        "calls": len(calls),
        "tool_calls": [tool.name for call in calls for tool in call.tool_calls],
    }
    assert found == json.loads(path.with_suffix(".expected.json").read_text())


def test_tool_calls_are_joined_to_the_results_in_the_next_request():
    asked = {"type": "message", "content": [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "x"}}]}
    result = {
        "type": "tool_result",
        "tool_use_id": "t",
        "content": [{"type": "text", "text": "no x"}],
        "is_error": True,
    }
    follow_up = {"messages": [{"role": "assistant"}, {"role": "user", "content": [result]}]}
    first, _ = read_calls([entry(MESSAGES, asked), entry(MESSAGES, {"type": "message"}, request=follow_up)])
    (tool,) = first.tool_calls
    assert (tool.name, tool.arguments, tool.result, tool.is_error) == ("Bash", {"command": "x"}, "no x", True)


def test_a_cut_stream_keeps_the_usage_seen_and_says_that_it_is_incomplete():
    (call,) = read_entry(entry(MESSAGES, sse(START)))
    assert call.usage.input_tokens == 100 and call.incomplete and call.error


def test_traffic_that_looks_like_a_model_is_never_passed_over():
    (call,) = read_entry(entry("/v2/generate", {"text": "hi"}, request={"model": "m", "prompt": "hi"}))
    assert "no reader understands POST /v2/generate" in call.incomplete
    assert read_entry(entry(f"{MESSAGES}/count_tokens", {"input_tokens": 3})) == []


KEYS = [
    "type",
    "message",
    "usage",
    "choices",
    "delta",
    "tool_calls",
    "function",
    "name",
    "index",
    "content",
    "model",
    "id",
]
KEYS += ["input_tokens", "prompt_tokens", "error", "messages", "tools", "role", "text", "arguments", "iterations"]
leaves = (
    st.none() | st.integers() | st.floats() | st.sampled_from(["message", "tool_use", "tool", "text", "\ud800", ""])
)
anything = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner)
)


@given(st.sampled_from([CHAT, MESSAGES]), anything, st.lists(anything, max_size=3))
def test_any_json_gives_one_call_that_the_log_can_hold(path, request, events):
    (call,) = read_entry(entry(path, sse(*events), request=request))
    summary = call.summary()
    assert msgspec.json.decode(msgspec.json.encode(summary), type=type(summary)) == summary


@given(st.lists(st.sampled_from([b"},", b"}", b",", b"x" * 3000, b"y" * 9000])).map(b"".join))
def test_parts_join_to_the_text(text):
    assert b"".join(split_at_seams(text)) == text


def test_a_stored_entry_comes_back_whole(tmp_path):
    blobs = BlobStore.at(tmp_path)
    original = entry(CHAT, "é" * 5000, request={"messages": [{"content": f"{n} é" * 200} for n in range(50)]})
    assert load_entry(blobs.write_value(pack(original, blobs)), blobs) == original
