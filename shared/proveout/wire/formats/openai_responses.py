"""OpenAI Responses, over HTTP, server-sent events and WebSocket."""

import json
import re
from collections.abc import Iterable
from typing import Any

from proveout.wire.calls import Call, CallKind, Charge, ToolCall, ToolResult, Usage
from proveout.wire.formats import Format, SocketCall
from proveout.wire.har import Request
from proveout.wire.payloads import Json, by_lifetime, count, error_of, json_or_text, newest, text_of

_TERMINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_UNFINISHED = ("queued", "in_progress")
_RUN_BY_AGENT = ("function_call", "custom_tool_call", "local_shell_call", "apply_patch_call", "computer_call")


def _matches(request: Request) -> bool:
    if request.method == "POST":
        return request.path.endswith(("/responses", "/responses/compact"))
    return request.method == "GET" and re.search(r"/responses(/resp_[^/]+)?$", request.path) is not None


def _is_answer(item: Json) -> bool:
    kind = str(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _read_request(call: Call, request: Json, _: str) -> None:
    call.model = request.get("model")
    call.tools_offered = len(request.get("tools") or ())
    if request.get("generate") is False or (request.get("prompt_cache_options") or {}).get("prewarm"):
        call.kind = CallKind.WARM_UP
    items, answered = newest(request.get("input"), _is_answer)
    call.continues = answered or bool(request.get("previous_response_id"))
    # Codex sends each result right after its call, and so not all of an answer's results come last.
    items = [item for item in request["input"] if isinstance(item, dict)] if answered else items
    call.results = [_result(item) for item in items if str(item.get("type")).endswith("_output")]


def _result(item: Json) -> ToolResult:
    output = item.get("output", item.get("tools"))
    text = output if isinstance(output, str) else text_of(output) or json.dumps(output, ensure_ascii=False)
    failed = item["status"] == "failed" if item.get("status") in ("failed", "completed") else None
    return ToolResult(id=item.get("call_id") or item.get("id") or "", text=text, is_error=failed)


def _read_answer(call: Call, events: Iterable[Json]) -> None:
    done: list[Json] = []
    output: list[Json] = []
    streamed = ""
    for event in events:
        kind = event.get("type")
        if kind == "response.output_item.done":
            done.append(event["item"])
        elif kind == "response.output_text.delta":
            streamed += event["delta"]
        elif kind == "error":
            status = event.get("status")
            call.error = error_of(event.get("error") or event, status if isinstance(status, int) else None)
        elif response := event.get("response") if kind else event:
            call.response_id = response.get("id") or call.response_id
            call.model = response.get("model") or call.model
            call.finished = kind in _TERMINAL_EVENTS if kind else response.get("status") not in _UNFINISHED
            output = response.get("output") or output
            if response.get("error"):
                call.error = error_of(response["error"])
            if response.get("usage"):
                call.raw_usage, call.charges = response["usage"], [_charge(response)]
    # Some backends leave the last event's output empty.
    items = output if len(output) >= len(done) else done
    call.text = "".join(text_of(item.get("content")) for item in items if item.get("role") == "assistant") or streamed
    for item in items:
        if _run_by_agent(item):
            call.tool_calls.append(_tool_call(item))
        elif str(item.get("type")).endswith("_call"):
            call.provider_tools.append(item.get("name") or item["type"].removesuffix("_call"))


def _run_by_agent(item: Json) -> bool:
    if item.get("type") == "shell_call":
        return not str((item.get("environment") or {}).get("type")).startswith("container")
    return item.get("type") in _RUN_BY_AGENT or (
        item.get("type") == "tool_search_call" and item.get("execution") == "client"
    )


def _tool_call(item: Json) -> ToolCall:
    arguments: Any = next(
        (item[key] for key in ("arguments", "input", "action", "actions", "operation") if key in item), {}
    )
    return ToolCall(
        id=item.get("call_id") or "",
        name=item.get("name") or item["type"].removesuffix("_call"),
        arguments=json_or_text(arguments or "{}") if item["type"] == "function_call" else arguments,
    )


def _charge(response: Json) -> Charge:
    raw = response["usage"]
    usage = Usage(
        input_tokens=count(raw, "input_tokens"),
        cache_read_tokens=count(raw, "input_tokens_details", "cached_tokens"),
        cache_write_tokens=count(raw, "input_tokens_details", "cache_write_tokens"),
        output_tokens=count(raw, "output_tokens"),
        reasoning_tokens=count(raw, "output_tokens_details", "reasoning_tokens"),
    )
    return Charge(
        usage=usage,
        cache_writes_by_lifetime=by_lifetime((raw.get("input_tokens_details") or {}).get("cache_write_tokens_details")),
        web_searches=sum(item.get("type") == "web_search_call" for item in response.get("output") or ()) or None,
        service_tier=response.get("service_tier"),
    )


def _is_output(event: Json) -> bool:
    kind = str(event.get("type") or "")
    return kind.endswith((".delta", "output_item.done")) if kind else bool(event.get("output"))


class _Sorter:
    """Answers keep their requests' order only within a lane, and a steered one has a successor nobody asked for."""

    def __init__(self) -> None:
        self.calls: list[SocketCall] = []
        self._waiting: dict[str, list[SocketCall]] = {}
        self._current: dict[str, SocketCall] = {}
        self._by_id: dict[str, SocketCall] = {}

    def add(self, message: Json, time: float, *, from_client: bool) -> SocketCall | None:
        lane, kind = str(message.get("stream_id")), message.get("type")
        if from_client:
            if kind != "response.create":
                return None
            self._waiting.setdefault(lane, []).append(self._start(message, time))
            return self.calls[-1]
        response = message.get("response")
        name = str(response.get("id")) if isinstance(response, dict) else None
        call = self._by_id.get(name) if name else self._current.get(lane)
        if call is None or (call.ended and not name):
            waiting = self._waiting.get(lane)
            if not (name or (kind == "error" and waiting)):
                return None  # Rate limits and the like, between calls.
            call = self._current[lane] = (
                waiting.pop(0) if waiting else self._start({"previous_response_id": "steered"}, time)
            )
            if name:
                self._by_id[name] = call
        call.events.append((message, time))
        call.ended |= kind in (*_TERMINAL_EVENTS, "error")
        return call

    def _start(self, request: Json, time: float) -> SocketCall:
        self.calls.append(SocketCall(request, time))
        return self.calls[-1]


FORMAT = Format("openai-responses", _matches, _read_request, _read_answer, _is_output, _Sorter)
