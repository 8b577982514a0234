"""OpenAI chat completions, and the many endpoints that copy it."""

from collections.abc import Iterable

from proveout.wire.calls import Call, Charge, ToolCall, ToolResult, Usage
from proveout.wire.formats import Format
from proveout.wire.har import Request
from proveout.wire.payloads import DONE, Json, count, error_of, json_or_text, newest, text_of


def _matches(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/chat/completions")


def _read_request(call: Call, request: Json, _: str) -> None:
    call.model = request.get("model")
    call.tools_offered = len(request.get("tools") or ())
    messages, call.continues = newest(request.get("messages"), lambda message: message.get("role") == "assistant")
    call.results = [
        ToolResult(id=message.get("tool_call_id") or "", text=text_of(message.get("content")))
        for message in messages
        if message.get("role") == "tool"
    ]


def _is_output(chunk: Json) -> bool:
    parts = (choice.get("delta") or choice.get("message") or {} for choice in chunk.get("choices") or ())
    return any(value for part in parts for key, value in part.items() if key != "role")


def _read_answer(call: Call, chunks: Iterable[Json]) -> None:
    open_calls: dict[tuple[int, int], ToolCall] = {}
    for chunk in chunks:
        call.model = chunk.get("model") or call.model
        if chunk is DONE:
            call.finished = True
        if chunk.get("error"):
            call.error = error_of(chunk["error"])
        if chunk.get("usage"):
            call.raw_usage = chunk["usage"]
            call.charges = [Charge(usage=_usage(chunk["usage"]), service_tier=chunk.get("service_tier"))]
        for choice in chunk.get("choices") or ():
            if choice.get("error") or choice.get("finish_reason") == "error":
                call.error = error_of(choice.get("error") or chunk.get("error") or "the answer ended in an error")
            whole = "message" in choice and not choice.get("delta")
            message = choice.get("message" if whole else "delta") or {}
            call.finished |= whole or bool(choice.get("finish_reason"))
            call.text += text_of(message.get("content"))
            for place, part in enumerate(message.get("tool_calls") or ()):
                _add_part(
                    call, open_calls, (choice.get("index") or 0, place if whole else part.get("index", place)), part
                )
    for tool_call in call.tool_calls:
        tool_call.arguments = json_or_text(tool_call.arguments or "{}")


def _add_part(call: Call, open_calls: dict[tuple[int, int], ToolCall], slot: tuple[int, int], part: Json) -> None:
    current = open_calls.get(slot)
    # Some gateways give every parallel call the same index, so a new id is a new call.
    if current is None or (part.get("id") and current.id and part["id"] != current.id):
        current = open_calls[slot] = ToolCall(arguments="")
        call.tool_calls.append(current)
    function = part.get("function") or part.get("custom") or {}
    current.id = current.id or part.get("id") or ""
    # Others repeat the name in every delta.
    current.name = current.name or function.get("name") or ""
    current.arguments += function.get("arguments") or function.get("input") or ""


def _usage(raw: Json) -> Usage:
    prompt, output, total = (count(raw, key) for key in ("prompt_tokens", "completion_tokens", "total_tokens"))
    if prompt is not None and output is not None and total is not None:
        # Gemini's compatible endpoint shows thinking only in the total.
        output = max(output, total - prompt)
    cached = count(raw, "prompt_tokens_details", "cached_tokens")
    return Usage(
        input_tokens=prompt,
        cache_read_tokens=count(raw, "prompt_cache_hit_tokens") if cached is None else cached,
        cache_write_tokens=count(raw, "prompt_tokens_details", "cache_write_tokens"),
        output_tokens=output,
        reasoning_tokens=count(raw, "completion_tokens_details", "reasoning_tokens"),
    )


FORMAT = Format("openai-chat", _matches, _read_request, _read_answer, _is_output)
