"""Model calls and their tokens, in the same terms for every provider."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means that the provider did not say. Input includes the cache; output includes reasoning."""

    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None


def known_sum(values: Iterable[int | None]) -> int | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def total_usage(usages: Sequence[Usage]) -> Usage:
    columns = zip(*map(astuple, usages), strict=True)
    return Usage(**dict(zip(Usage.__struct_fields__, map(known_sum, columns), strict=False)))


class CallError(Struct, frozen=True, kw_only=True):
    status: int | None
    """The HTTP status, if that is how the call failed."""
    message: str
    by_client: bool = False
    """The agent hung up or was stopped. The provider did nothing wrong."""


class CallSummary(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the log holds of a call. The rest stays in the HAR."""

    format: str
    model: str | None = None
    usage: Usage = Usage()
    incomplete: str | None = None
    """Why `usage` may be less than what was spent."""
    error: CallError | None = None
    tools_offered: int = 0
    tool_calls: tuple[str, ...] = ()
    scripted: bool = False


def distinct_calls(calls: Iterable[CallSummary]) -> list[CallSummary]:
    return list(calls)


class ToolCall(Struct, kw_only=True):
    id: str = ""
    name: str = ""
    arguments: Any = None
    """Parsed JSON, or the raw text where that is not JSON."""
    result: str | None = None
    is_error: bool | None = None


class ToolResult(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    is_error: bool | None = None


class Call(Struct, kw_only=True):
    """One attempt to generate, as a format's reader fills it in."""

    format: str
    model: str | None = None
    usage: Usage = Usage()
    text: str = ""
    tool_calls: list[ToolCall] = []
    tools_offered: int = 0
    results: list[ToolResult] = []
    """Those that the request brings for the tool calls of the answer before it."""
    finished: bool = False
    """The answer reached the end that its format prescribes."""
    error: CallError | None = None
    incomplete: str | None = None
    scripted: bool = False

    def summary(self) -> CallSummary:
        return CallSummary(
            format=self.format,
            model=self.model and self.model[:200],
            usage=self.usage,
            incomplete=self.incomplete,
            error=self.error,
            tools_offered=self.tools_offered,
            tool_calls=tuple(call.name[:200] for call in self.tool_calls),
            scripted=self.scripted,
        )
