import msgspec
from hypothesis import given
from hypothesis import strategies as st

from proveout.blobs import BlobStore
from proveout.prices import PriceList
from proveout.wire.extraction import read_calls, read_entry
from proveout.wire.stored import load_entries, pack, split_at_seams
from tests.support.wire import CHAT, GEMINI, MESSAGES, RESPONSES, entry, socket_entry, sse

START = {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}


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
KEYS += ["response", "output", "item", "input", "status", "candidates", "parts", "functionCall", "usageMetadata"]
leaves = (
    st.none() | st.integers() | st.floats() | st.sampled_from(["message", "tool_use", "tool", "text", "\ud800", ""])
)
anything = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner)
)


@given(st.sampled_from([CHAT, MESSAGES, RESPONSES, GEMINI]), anything, st.lists(anything, max_size=3))
def test_any_json_gives_one_call_that_the_log_can_hold(path, request, events):
    (call,) = read_entry(entry(path, sse(*events), request=request))
    summary = PriceList().priced(call, None)
    assert msgspec.json.decode(msgspec.json.encode(summary), type=type(summary)) == summary


@given(st.lists(st.sampled_from([b"},", b"}", b",", b"x" * 3000, b"y" * 9000])).map(b"".join))
def test_parts_join_to_the_text(text):
    assert b"".join(split_at_seams(text)) == text


def test_a_stored_entry_comes_back_whole(tmp_path):
    blobs = BlobStore.at(tmp_path)
    original = entry(CHAT, "é" * 5000, request={"messages": [{"content": f"{n} é" * 200} for n in range(50)]})
    assert list(load_entries([blobs.write_value(pack(original, blobs))], blobs)) == [original]


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def test_cached_input_is_counted_once_in_every_format():
    anthropic = {"input_tokens": 5, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    chat = {"prompt_tokens": 1205, "prompt_tokens_details": {"cached_tokens": 1000}}
    entries = [
        entry(MESSAGES, {"type": "message", "usage": anthropic}),
        entry(MESSAGES, sse({"type": "message_start", "message": {"usage": anthropic}})),
        entry(CHAT, {"usage": chat}),
        entry(CHAT, sse(delta(content="a"), {"choices": [], "usage": chat})),
        entry(RESPONSES, {"usage": {"input_tokens": 1205, "input_tokens_details": {"cached_tokens": 1000}}}),
        entry(GEMINI, {"usageMetadata": {"promptTokenCount": 1205, "cachedContentTokenCount": 1000}}),
    ]
    assert [(call.usage.input_tokens, call.usage.cache_read_tokens) for call in read_calls(entries)] == [
        (1205, 1000)
    ] * 6


def test_the_last_cumulative_usage_counts():
    deltas = [{"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": n}} for n in (40, 159)]
    (call,) = read_entry(entry(MESSAGES, sse(START, *deltas, {"type": "message_stop"})))
    assert (call.usage.input_tokens, call.usage.output_tokens, call.incomplete) == (100, 159, None)


def test_broken_streams_are_failed_calls_with_what_usage_was_seen():
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    first, second = read_calls([entry(MESSAGES, sse(START, overloaded)), entry(CHAT, sse(delta(content="a")))])
    assert (first.usage.input_tokens, first.error.message, second.usage.input_tokens) == (100, "Overloaded", None)
    assert first.incomplete and second.incomplete and second.error


def test_parallel_calls_that_share_an_index_are_told_apart_by_id():
    parts = [
        {"index": 0, "id": name, "function": {"name": name, "arguments": text}}
        for name, text in (("a", "{}"), ("b", "{oops"))
    ]
    (call,) = read_entry(entry(CHAT, sse(*(delta(tool_calls=[part]) for part in parts), "[DONE]")))
    assert [(tool.name, tool.arguments) for tool in call.tool_calls] == [("a", {}), ("b", "{oops")]


def response(kind, name, lane=None, **fields):
    return {"type": f"response.{kind}", "stream_id": lane, "response": {"id": name, **fields}}


def test_a_websockets_lanes_warm_ups_and_steering_are_sorted_into_calls():
    def create(model, lane=None, **more):
        return {"type": "response.create", "model": model, "stream_id": lane, **more}

    def used(tokens):
        return {"usage": {"input_tokens": tokens, "output_tokens": 1}}

    patch = {"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": "*** Begin"}
    calls = read_calls([socket_entry(
        create("warm", generate=False), response("completed", "r0", **used(9)),
        create("slow", "a"), create("quick", "b"), {"type": "rate_limits.updated"},
        response("created", "r2", "b"), response("created", "r1", "a"),
        {"type": "response.output_item.done", "stream_id": "b", "item": patch},
        response("completed", "r2", "b", output=[], **used(20)), response("incomplete", "r1", "a", **used(10)),
        response("created", "r3", "a", model="successor"), response("completed", "r3", "a", **used(30)),
        create("refused", input=[{"type": "custom_tool_call_output", "call_id": "c", "output": "Done"}]),
        {"type": "error", "status": 429, "error": {"message": "slow down"}},
    )])  # fmt: skip
    assert [(call.model, call.kind == "warm_up", call.usage.input_tokens) for call in calls] == [
        *(
            ("warm", True, 9),
            ("slow", False, 10),
            ("quick", False, 20),
            ("successor", False, 30),
            ("refused", False, None),
        ),
    ]
    assert [(tool.arguments, tool.result) for tool in calls[2].tool_calls] == [("*** Begin", "Done")]
    assert (calls[2].first_token_ms, calls[4].error.status) == (4000, 429)
    assert not any(call.incomplete for call in calls)


def test_a_background_response_counts_once_by_the_poll_that_has_its_usage():
    poll = entry(
        f"{RESPONSES}/resp_1", {"id": "resp_1", "status": "completed", "usage": {"input_tokens": 5, "output_tokens": 1}}
    )
    poll.request.method = "GET"
    (call,) = read_calls([entry(RESPONSES, {"id": "resp_1", "status": "queued"}), poll, poll])
    assert (call.usage.input_tokens, call.incomplete, call.error) == (5, None, None)
    assert len(read_calls([entry(RESPONSES, {"id": "resp_1"})] * 3)) == 3


def test_provider_tools_and_side_calls_are_told_from_the_agents_work():
    output = [
        {"type": "web_search_call"},
        {"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"},
    ]
    calls = read_calls([
        entry(RESPONSES, {"id": "1", "output": output}, request={"model": "main", "tools": [1]}),
        entry(RESPONSES, {"id": "2"}, request={"model": "small", "tools": [1]}),
        entry(RESPONSES, {"id": "3"}, request={"model": "main"}),
        entry(RESPONSES, {"id": "4"}, request={"model": "main", "previous_response_id": "1"}),
    ])  # fmt: skip
    assert [call.kind for call in calls] == ["turn", "side", "side", "turn"]
    assert (calls[0].provider_tools, [tool.name for tool in calls[0].tool_calls]) == (["web_search"], ["shell"])


def test_geminis_results_find_their_calls_without_ids():
    asked = {
        "candidates": [{"content": {"parts": [{"functionCall": {"name": "f", "args": {"n": n}}} for n in (1, 2)]}}]
    }
    answers = [
        {"functionResponse": {"id": "made-up", "name": "f", "response": said}}
        for said in ({"output": "ok"}, {"error": "no"})
    ]
    first, _ = read_calls(
        [entry(GEMINI, asked), entry(GEMINI, {}, request={"contents": [{"role": "model"}, {"parts": answers}]})]
    )
    assert [(tool.result, tool.is_error) for tool in first.tool_calls] == [("ok", False), ("no", True)]


def test_a_tunnel_to_another_provider_is_flagged_and_a_products_own_api_is_not_a_model():
    tunnel, product = entry("", "", outside=True), entry(MESSAGES, "", outside=True)
    tunnel.request.url = "api.openai.com:443"
    assert "api.openai.com" in read_entry(tunnel)[0].incomplete and read_entry(product) == []
