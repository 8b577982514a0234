"""Model calls from HAR entries: the one source of tokens and tool calls."""

import importlib
import pkgutil
import re
from collections.abc import Iterable
from functools import cache

from proveout.script import SCRIPTED_HEADER
from proveout.wire import formats
from proveout.wire.calls import Call, CallError, ToolCall
from proveout.wire.formats import Format
from proveout.wire.har import Entry
from proveout.wire.payloads import error_of, json_object, payloads

UNKNOWN_FORMAT = "unknown"
_NOT_GENERATION = re.compile(r"count_?tokens$|/input_tokens$|/cachedContents|/moderations$", re.IGNORECASE)
_PROMPT_KEYS = ("messages", "input", "prompt")
_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError)


@cache
def _formats() -> list[Format]:
    names = (module.name for module in pkgutil.iter_modules(formats.__path__))
    return [importlib.import_module(f"{formats.__name__}.{name}").FORMAT for name in names]


def read_entry(entry: Entry) -> list[Call]:
    """The calls in one entry. Never raises: what cannot be read comes back as a call that says so."""
    if entry.refused:
        return []
    request = json_object(entry.request.post_data.decoded()) if entry.request.post_data else {}
    if wire := next((wire for wire in _formats() if wire.matches(entry.request)), None):
        call = Call(format=wire.name)
        try:
            wire.read_request(call, request)
        except _ODD_SHAPE:
            call.results = []  # The provider refuses such a request, and its answer says why.
        try:
            wire.read_answer(call, payloads(entry.response.content.decoded()))
        except _ODD_SHAPE as error:
            call.incomplete = f"the answer is not in the {wire.name} format ({type(error).__name__}: {error})"[:300]
    elif _looks_like_generation(entry, request):
        call = Call(format=UNKNOWN_FORMAT, model=request.get("model"), finished=entry.error is None)
        call.incomplete = f"no reader understands {entry.request.method} {entry.request.path[:200]}"
    else:
        return []
    _settle(call, entry)
    return [call]


def _looks_like_generation(entry: Entry, request: dict[str, object]) -> bool:
    asks = "contents" in request or ("model" in request and any(key in request for key in _PROMPT_KEYS))
    return asks and not _NOT_GENERATION.search(entry.request.path)


def _settle(call: Call, entry: Entry) -> None:
    """Add what the HTTP exchange, and not the format, says about the call."""
    status = entry.response.status
    call.scripted = entry.response.header(SCRIPTED_HEADER) is not None
    call.model = call.model if isinstance(call.model, str) else None
    if status >= 300:
        body = entry.response.content.decoded()
        call.error = error_of(json_object(body).get("error") or body or entry.response.status_text, status)
        call.incomplete = None  # A refused request is not paid for.
        return
    if not call.finished and call.error is None:
        call.error = CallError(
            status=None, message=entry.error or "the answer stopped early", by_client=entry.client_left
        )
    if call.incomplete or (status == 0 and not entry.client_left):
        return
    if not call.finished:
        call.incomplete = "the answer ended before its final usage"
    elif call.usage.input_tokens is None or call.usage.output_tokens is None:
        call.incomplete = "the provider reported no usage"


def read_calls(entries: Iterable[Entry]) -> list[Call]:
    """The calls of a whole HAR, each tool call joined to the result that a later request brought."""
    calls: list[Call] = []
    unanswered: list[ToolCall] = []
    for entry in entries:
        for call in read_entry(entry):
            for result in call.results:
                # Ids can be empty or repeat, so the oldest open call with the id takes the result.
                if asked := next((tool for tool in unanswered if tool.id == result.id), None):
                    asked.result, asked.is_error = result.text, result.is_error
                    unanswered = [tool for tool in unanswered if tool is not asked]
            unanswered += call.tool_calls
            calls.append(call)
    return calls
