"""Google's Gemini API, streamed or not."""

import json
import re
from collections.abc import Iterable, Iterator

from proveout.wire.calls import Call, Charge, ToolCall, ToolResult, Usage, known_sum
from proveout.wire.formats import Format
from proveout.wire.har import Request
from proveout.wire.payloads import Json, count, error_of, newest

_PATH = re.compile(r"/models/([^/:]+)(?::|%3A)(?:streamG|g)enerateContent$")
_RUN_BY_PROVIDER = {"executableCode": "code_execution", "toolCall": "server_tool"}


def _matches(request: Request) -> bool:
    return request.method == "POST" and _PATH.search(request.path) is not None


def _read_request(call: Call, request: Json, path: str) -> None:
    call.model = found[1] if (found := _PATH.search(path)) else None
    call.tools_offered = sum(
        len(_either(tool, "functionDeclarations") or [tool]) for tool in request.get("tools") or ()
    )
    contents, call.continues = newest(request.get("contents"), lambda content: content.get("role") == "model")
    answers = (_either(part, "functionResponse") for content in contents for part in content.get("parts") or ())
    call.results = [_result(answer) for answer in answers if answer]


def _either(mapping: Json, key: str) -> Json | None:
    """The API takes a request's keys in camelCase or in snake_case."""
    return mapping.get(key) or mapping.get(re.sub("[A-Z]", r"_\g<0>", key).lower())


def _result(answer: Json) -> ToolResult:
    response = answer.get("response") or {}
    only = next(iter(response.values())) if len(response) == 1 else None
    text = only if isinstance(only, str) else json.dumps(response, ensure_ascii=False)
    return ToolResult(id=answer.get("id") or "", name=answer.get("name"), text=text, is_error="error" in response)


def _parts(chunk: Json) -> Iterator[Json]:
    for candidate in chunk.get("candidates") or ():
        yield from (candidate.get("content") or {}).get("parts") or ()


def _read_answer(call: Call, chunks: Iterable[Json]) -> None:
    for chunk in chunks:
        call.model = chunk.get("modelVersion") or call.model
        if chunk.get("error"):
            call.error = error_of(chunk["error"])
        if raw := chunk.get("usageMetadata"):
            call.raw_usage, call.charges = raw, [Charge(usage=_usage(raw), service_tier=raw.get("serviceTier"))]
        call.finished |= any(candidate.get("finishReason") for candidate in chunk.get("candidates") or ())
        call.finished |= bool((chunk.get("promptFeedback") or {}).get("blockReason"))
        for part in _parts(chunk):
            if function := part.get("functionCall"):
                arguments = function.get("args") or {}
                call.tool_calls.append(
                    ToolCall(id=function.get("id") or "", name=function["name"], arguments=arguments)
                )
            elif not part.get("thought"):
                call.text += part.get("text") or ""
            call.provider_tools += [name for key, name in _RUN_BY_PROVIDER.items() if key in part]


def _usage(raw: Json) -> Usage:
    thoughts = count(raw, "thoughtsTokenCount")
    prompt = known_sum((count(raw, "promptTokenCount"), count(raw, "toolUsePromptTokenCount")))
    output = known_sum((count(raw, "candidatesTokenCount"), thoughts))
    # Gemini leaves out counts that are zero, and the total shows when that is what happened.
    nothing_written = prompt is not None and count(raw, "totalTokenCount") == prompt
    return Usage(
        input_tokens=prompt,
        cache_read_tokens=count(raw, "cachedContentTokenCount"),
        output_tokens=0 if output is None and nothing_written else output,
        reasoning_tokens=thoughts,
    )


FORMAT = Format("gemini", _matches, _read_request, _read_answer, lambda chunk: any(_parts(chunk)))
