"""The JSON objects in a body, whether it is one document or a stream of server-sent events."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from proveout.wire.calls import CallError

type Json = dict[str, Any]

DONE: Json = {"type": "[DONE]"}
# Not str.splitlines, which also splits on U+2028, and that may stand raw inside JSON.
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\n|\r)")
_BETWEEN = re.compile(r"[\s\ufeff\[,]*")
_DECODER = json.JSONDecoder(parse_constant=str)
_MESSAGE_CHARACTERS = 1000


def json_object(text: str) -> Json:
    """Empty if the text is anything else."""
    value = json_or_text(text)
    return value if isinstance(value, dict) else {}


def json_or_text(text: str) -> Any:
    try:
        # NaN stays text: it is not JSON, and would break whatever reads our output.
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def payloads(body: str) -> Iterator[tuple[Json, int]]:
    """Each object, with the offset of its end. One that is cut short is dropped.

    Goes by the body and not its content type, which some providers get wrong.
    """
    start = _BETWEEN.match(body)
    if start and body.startswith("{", start.end()):
        yield from _documents(body)
        return
    data: list[str] = []
    for line in _LINE.finditer(f"{body}\n\n"):
        if (text := line[1].removeprefix("\ufeff")).startswith("data:"):
            data.append(text[5:].removeprefix(" "))
        elif not text and data:
            text, data = "\n".join(data), []
            if event := DONE if text.strip() == "[DONE]" else json_object(text):
                yield event, min(line.start(), len(body))


def _documents(body: str) -> Iterator[tuple[Json, int]]:
    """One object, or an array of them that may never have been closed."""
    end = 0
    while (gap := _BETWEEN.match(body, end)) and body.startswith("{", gap.end()):
        try:
            document, end = _DECODER.raw_decode(body, gap.end())
        except (ValueError, RecursionError):
            return
        yield document, end


def count(usage: Json, *path: str) -> int | None:
    """A token count at a path of keys, or None if any step is missing."""
    value: Any = usage
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 <= value < 1e15 else None


def by_lifetime(details: Json | None) -> dict[str, int]:
    """Cache writes from keys such as `ephemeral_1h_input_tokens` and `ttl_30m_tokens`."""
    named = ((re.search(r"_(\d{1,4}[mh])_", key), count(details or {}, key)) for key in details or ())
    return {lifetime[1]: tokens for lifetime, tokens in named if lifetime and tokens}


def text_of(content: Any) -> str:
    """The words of a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return "" if content is None else str(content)


def short(value: Any, limit: int = 200) -> str:
    """A name from the wire, fit for the log: text, of a bounded length, that UTF-8 can hold."""
    return "" if value is None else str(value)[:limit].encode(errors="replace").decode()


def error_of(error: Any, status: int | None = None) -> CallError:
    message = (error.get("message") or json.dumps(error)) if isinstance(error, dict) else error
    return CallError(status=status, message=short(message, _MESSAGE_CHARACTERS))


def newest(items: Any, is_answer: Callable[[Json], bool]) -> tuple[list[Json], bool]:
    """The part of a conversation that follows the model's last answer, and whether there was one."""
    listed = [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
    last = max((place for place, item in enumerate(listed) if is_answer(item)), default=-1)
    return listed[last + 1 :], last >= 0
