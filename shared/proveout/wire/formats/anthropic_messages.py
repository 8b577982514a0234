"""Anthropic Messages."""

from collections.abc import Iterable

from proveout.wire.calls import Call, Charge, ToolCall, ToolResult, Usage, known_sum
from proveout.wire.formats import Format
from proveout.wire.har import Request
from proveout.wire.payloads import Json, by_lifetime, count, error_of, json_or_text, newest, text_of

_RUN_BY_PROVIDER = ("server_tool_use", "mcp_tool_use")


def _matches(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/v1/messages")


def _read_request(call: Call, request: Json, _: str) -> None:
    call.model = request.get("model")
    call.tools_offered = len(request.get("tools") or ())
    messages, call.continues = newest(request.get("messages"), lambda message: message.get("role") == "assistant")
    call.results = [
        ToolResult(id=block["tool_use_id"], text=text_of(block.get("content")), is_error=bool(block.get("is_error")))
        for message in messages
        if isinstance(message.get("content"), list)
        for block in message["content"]
        if block.get("type") == "tool_result"
    ]


def _read_answer(call: Call, events: Iterable[Json]) -> None:
    blocks: dict[int, Json] = {}
    usage: Json = {}
    for event in events:
        match event.get("type"):
            case "message" | "message_start" as kind:
                message = event.get("message", event)
                call.model = message.get("model") or call.model
                call.finished = kind == "message"
                blocks = dict(enumerate(message.get("content") or ()))
                usage = message.get("usage") or {}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for key in ("text", "partial_json"):
                    if key in event["delta"]:
                        blocks[event["index"]][key] = blocks[event["index"]].get(key, "") + event["delta"][key]
            case "message_delta":
                # Counts are cumulative: a value replaces the earlier one, and a null leaves it.
                usage |= {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                call.finished |= bool((event.get("delta") or {}).get("stop_reason"))
            case "message_stop":
                call.finished = True
            case "error":
                call.error = error_of(event.get("error"))
    call.text = "".join(block.get("text", "") for block in blocks.values() if block.get("type") == "text")
    call.tool_calls = [_tool_call(block) for block in blocks.values() if block.get("type") == "tool_use"]
    call.provider_tools = [block["name"] for block in blocks.values() if block.get("type") in _RUN_BY_PROVIDER]
    if usage:
        # Compaction and advisor steps are paid for, yet the top-level counts leave them out.
        extra = [step for step in usage.get("iterations") or () if step.get("type") != "message"]
        call.raw_usage, call.charges = usage, [_charge(raw) for raw in (usage, *extra)]


def _is_output(event: Json) -> bool:
    return event.get("type") in ("message", "content_block_delta")


def _tool_call(block: Json) -> ToolCall:
    arguments = json_or_text(block["partial_json"]) if block.get("partial_json") else block.get("input") or {}
    return ToolCall(id=block.get("id") or "", name=block.get("name") or "", arguments=arguments)


def _charge(raw: Json) -> Charge:
    read, written = count(raw, "cache_read_input_tokens"), count(raw, "cache_creation_input_tokens")
    usage = Usage(
        input_tokens=known_sum((count(raw, "input_tokens"), read, written)),
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=count(raw, "output_tokens"),
        reasoning_tokens=count(raw, "output_tokens_details", "thinking_tokens"),
    )
    return Charge(
        model=raw.get("model"),
        usage=usage,
        cache_writes_by_lifetime=by_lifetime(raw.get("cache_creation")),
        web_searches=count(raw, "server_tool_use", "web_search_requests") or None,
        service_tier=raw.get("service_tier"),
        speed=raw.get("speed"),
    )


FORMAT = Format("anthropic-messages", _matches, _read_request, _read_answer, _is_output)
