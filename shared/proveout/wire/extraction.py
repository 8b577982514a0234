"""Model calls from HAR entries: the one source of tokens, timings and tool calls."""

import importlib
import pkgutil
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache

from msgspec.structs import replace

from proveout.script import SCRIPTED_HEADER
from proveout.wire import formats
from proveout.wire.calls import Call, CallError, CallKind, ToolCall, ToolResult, distinct_places, with_side_calls_marked
from proveout.wire.formats import Format, SocketCall
from proveout.wire.har import Entry, Request
from proveout.wire.payloads import Json, count, error_of, json_object, payloads, short

UNKNOWN_FORMAT = "unknown"
_NOT_GENERATION = re.compile(r"count_?tokens$|/input_tokens$|/cachedContents|/moderations$", re.IGNORECASE)
_GENERATION = re.compile(r"/(converse|invoke)[-a-z]*$|:(streamR|r)awPredict$|generateContent$", re.IGNORECASE)
_OTHER_MODEL = re.compile(
    r"^api\.(openai|anthropic|deepseek|groq)\.com|^api\.(mistral|x|together)\.\w+|^openrouter\.ai|^models\.github\.ai"
    r"|^[\w.-]*(generativelanguage|aiplatform)\.googleapis\.com|^[\w.-]+\.(githubcopilot|openai\.azure)\.com"
    r"|^bedrock-runtime\.[\w.-]+|/chat/completions"
)
_GENERATED_KEYS = (
    "text",
    "content",
    "delta",
    "arguments",
    "partial_json",
    "thinking",
    "reasoning",
    "reasoning_content",
)
_OUTPUT_LIMITS = (
    ("max_tokens",),
    ("max_completion_tokens",),
    ("max_output_tokens",),
    ("generationConfig", "maxOutputTokens"),
)
_PROMPT_KEYS = ("messages", "input", "prompt")
_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)

type _Timed = tuple[Json, float | None]
"""A piece of an answer, and the milliseconds after which it came."""


@cache
def _formats() -> list[Format]:
    names = (module.name for module in pkgutil.iter_modules(formats.__path__))
    return [importlib.import_module(f"{formats.__name__}.{name}").FORMAT for name in names]


def format_of(request: Request) -> Format | None:
    return next((wire for wire in _formats() if wire.matches(request)), None)


def looks_like_generation(request: Request, body: Json) -> bool:
    """For a request that no format claims."""
    asks = "contents" in body or ("model" in body and any(key in body for key in _PROMPT_KEYS))
    by_path = request.method == "POST" and _GENERATION.search(request.path)
    return bool(asks or by_path) and not _NOT_GENERATION.search(request.path)


def read_entry(entry: Entry) -> list[Call]:
    """The calls in one entry. Never raises: what cannot be read comes back as a call that says so."""
    if entry.refused:
        return []
    if entry.outside:
        return list(_unrecorded(entry))
    wire = format_of(entry.request)
    if entry.response.status == 101:
        return list(_read_socket(entry, wire))
    text = entry.request.post_data.decoded() if entry.request.post_data else ""
    request = json_object(text)
    if wire is None:
        return [_unknown(entry, request)] if looks_like_generation(entry.request, request) else []
    if entry.request.method == "GET" and entry.response.status != 200:
        return []  # A refused upgrade, or a look at a response that is not there.
    call = _read(wire, entry, request, _timed_payloads(entry))
    call.request_bytes = len(text)
    return [call]


def _unrecorded(entry: Entry) -> Iterator[Call]:
    """An agent's own dealings with a model other than the profile's."""
    if entry.response.status == 200 and (found := _OTHER_MODEL.search(entry.request.url)):
        incomplete = (
            f"traffic to {found[0]} looks like a model's, but it is not the profile's provider and was not read"
        )
        yield Call(format=UNKNOWN_FORMAT, kind=CallKind.SIDE, started=entry.started_date_time, incomplete=incomplete)


def _timed_payloads(entry: Entry) -> Iterator[_Timed]:
    body, arrivals = entry.response.content.decoded(), list(entry.arrivals)
    seen_characters = seen_bytes = 0
    for event, end in payloads(body):
        if arrivals:
            seen_bytes += len(body[seen_characters:end].rstrip().encode(errors="replace"))
            seen_characters += len(body[seen_characters:end].rstrip())
        while arrivals and arrivals[0][0] < seen_bytes:
            del arrivals[0]
        yield event, arrivals[0][1] if arrivals else None


def socket_calls(entry: Entry) -> list[SocketCall]:
    """The entry's WebSocket messages, sorted into calls. `read_entry` gives the same calls in the same order."""
    wire = format_of(entry.request)
    if wire is None or wire.new_sorter is None:
        return []
    sorter = wire.new_sorter()
    for frame in entry.frames or ():
        if frame.opcode == 1:
            sorter.add(json_object(frame.data), frame.time, from_client=frame.type == "send")
    return sorter.calls


def _read_socket(entry: Entry, wire: Format | None) -> Iterator[Call]:
    if wire is None or wire.new_sorter is None:
        asks = (json_object(frame.data) for frame in entry.frames or () if frame.type == "send")
        if request := next(
            (ask for ask in asks if {"model", "setup"} & ask.keys() or ask.get("type") == "response.create"), None
        ):
            yield _unknown(entry, request)
        return
    if not isinstance(entry.frames, list):
        yield replace(_unknown(entry, {}), incomplete="the HAR does not hold this WebSocket's messages")
    for one in socket_calls(entry):
        call = _read(
            wire, entry, one.request, ((event, round((at - one.sent_at) * 1000, 3)) for event, at in one.events)
        )
        call.request_bytes = len(str(one.request))
        if 0 < one.sent_at < 1e11:
            call.started = datetime.fromtimestamp(one.sent_at, UTC).isoformat(timespec="milliseconds")
        yield call


def _read(wire: Format, entry: Entry, request: Json, answer: Iterable[_Timed]) -> Call:
    call = Call(format=wire.name, second_look=entry.request.method == "GET" and entry.response.status != 101)
    call.max_output_tokens = next(filter(None, (count(request, *path) for path in _OUTPUT_LIMITS)), None)

    def noting_first_token() -> Iterator[Json]:
        waiting = True
        for event, milliseconds in answer:
            if wire.is_output(event):
                call.generated_characters += _generated(event)
                if waiting:
                    call.first_token_ms, waiting = milliseconds, False
            yield event

    try:
        wire.read_request(call, request, entry.request.path)
    except _ODD_SHAPE:
        call.results = []  # The provider refuses such a request, and its answer says why.
    call.asked_model = short(call.model) or None
    try:
        wire.read_answer(call, noting_first_token())
    except _ODD_SHAPE as error:
        call.incomplete = short(f"the answer is not in the {wire.name} format ({type(error).__name__}: {error})", 300)
    return _settled(call, entry)


def _generated(value: object, key: str = "") -> int:
    if isinstance(value, dict):
        return sum(_generated(item, name) for name, item in value.items())
    if isinstance(value, list):
        return sum(_generated(item, key) for item in value)
    return len(value) if isinstance(value, str) and key in _GENERATED_KEYS else 0


def _unknown(entry: Entry, request: Json) -> Call:
    incomplete = short(f"no reader understands {entry.request.method} {entry.request.path}", 300)
    call = Call(format=UNKNOWN_FORMAT, model=request.get("model"), finished=entry.error is None, incomplete=incomplete)
    call.request_bytes = len(str(request))
    return _settled(call, entry)


def _settled(call: Call, entry: Entry) -> Call:
    """With what the exchange, and not the format, says about it."""
    call.started = entry.started_date_time
    call.scripted = entry.response.header(SCRIPTED_HEADER) is not None
    _make_fit_for_the_log(call)
    response = entry.response
    if response.status >= 300:
        body = response.content.decoded()
        said = next((event["error"] for event, _ in payloads(body) if event.get("error")), None)
        call.error = error_of(said or body or response.status_text, response.status)
    elif not call.finished and call.error is None and (entry.error or not call.response_id or response.status == 101):
        call.error = CallError(
            status=None,
            message=entry.error or "the answer stopped early",
            by_client=entry.client_left,
            silent_seconds=0 if response.status or entry.unsent else (entry.time or 0) / 1000,
        )
    call.incomplete = _gap(call, entry)
    if entry.injected:
        call.error = CallError(status=call.error.status if call.error else None, message=entry.injected, injected=True)
        call.tool_calls = []  # The agent never got them.
    return call


def _gap(call: Call, entry: Entry) -> str | None:
    refused = call.error is not None and call.error.status is not None
    never_sent = entry.response.status == 0 and entry.unsent
    if (refused or never_sent) and not call.charges:
        return None  # Nothing is charged for these.
    if call.incomplete:
        return call.incomplete
    if entry.response.content.text is None and entry.response.status == 200:
        return f"the answer's body was not recorded ({entry.response.content.comment or 'the HAR has none'})"
    if not call.finished:
        return "the answer ended before its final usage"
    usage = call.usage
    return "the provider reported no usage" if usage.input_tokens is None or usage.output_tokens is None else None


def _make_fit_for_the_log(call: Call) -> None:
    call.model, call.response_id = short(call.model) or None, short(call.response_id) or None
    call.provider_tools = list(map(short, call.provider_tools))
    for tool in call.tool_calls:
        tool.id, tool.name = short(tool.id), short(tool.name)
    call.charges = [
        replace(
            charge,
            model=short(charge.model) or None,
            service_tier=short(charge.service_tier) or None,
            speed=short(charge.speed) or None,
        )
        for charge in call.charges
    ]


def joined(calls: Iterable[Call], keep_characters: int | None = None) -> list[Call]:
    """The calls of a whole HAR: each once, side calls marked, and tool calls joined to their results.

    With `keep_characters`, longer texts are cut, so that memory does not grow with the size of the traffic.
    """
    seen: list[Call] = []
    unanswered: dict[str, list[ToolCall]] = {}
    for call in calls:
        for result in call.results:
            _answer(unanswered, result, keep_characters)
        call.results = []
        call.text = call.text[:keep_characters]
        for tool in call.tool_calls:
            unanswered.setdefault(tool.id, []).append(tool)
            if keep_characters and len(written := str(tool.arguments)) > keep_characters:
                tool.arguments = written[:keep_characters]
        seen.append(call)
    summaries = [call.summary() for call in seen]
    places = distinct_places(summaries)
    for place, marked in zip(places, with_side_calls_marked([summaries[place] for place in places]), strict=True):
        seen[place].kind = marked.kind
    return [seen[place] for place in places]


def _answer(unanswered: dict[str, list[ToolCall]], result: ToolResult, keep_characters: int | None) -> None:
    # Ids can be empty or repeat, so the oldest open call takes the result. Gemini's clients make up ids of their own.
    waiting = unanswered.get(str(result.id)) or (unanswered.get("", []) if result.name else [])
    if (place := next((n for n, tool in enumerate(waiting) if result.name in (None, tool.name)), None)) is not None:
        tool = waiting.pop(place)
        tool.result, tool.is_error = result.text[:keep_characters], result.is_error


def read_calls(entries: Iterable[Entry]) -> list[Call]:
    return joined(call for entry in entries for call in read_entry(entry))
