"""The JSON objects in a body, whether it is one document or a stream of server-sent events."""

import json
import re
from collections.abc import Iterator
from typing import Any

from proveout.wire.calls import CallError

type Json = dict[str, Any]

DONE: Json = {"type": "[DONE]"}
# Not str.splitlines, which also splits on U+2028, and that may stand raw inside JSON.
_LINE_END = re.compile(r"\r\n|\n|\r")
_MESSAGE_CHARACTERS = 1000


def json_object(text: str) -> Json:
    """Empty if the text is anything else."""
    value = json_or_text(text)
    return value if isinstance(value, dict) else {}


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def payloads(body: str) -> Iterator[Json]:
    """Goes by the body and not its content type, which some providers get wrong. A cut event is dropped."""
    if body.lstrip().startswith("{"):
        if document := json_object(body):
            yield document
        return
    data: list[str] = []
    for line in (*_LINE_END.split(body.removeprefix("\ufeff")), ""):
        if line.startswith("data:"):
            data.append(line[5:].removeprefix(" "))
        elif not line and data:
            text, data = "\n".join(data), []
            if text.strip() == "[DONE]":
                yield DONE
            elif event := json_object(text):
                yield event


def count(usage: Json, *path: str) -> int | None:
    """A token count at a path of keys, or None if any step is missing."""
    value: Any = usage
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and value >= 0 else None


def text_of(content: Any) -> str:
    """The words of a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return "" if content is None else str(content)


def error_of(error: Any, status: int | None = None) -> CallError:
    message = (error.get("message") or json.dumps(error)) if isinstance(error, dict) else error
    return CallError(status=status, message=str(message)[:_MESSAGE_CHARACTERS].encode(errors="replace").decode())
