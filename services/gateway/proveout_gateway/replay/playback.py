"""Which recorded answer a request gets, and where a session first leaves its recording."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from proveout.events import ReplayDiffered
from proveout.ids import RunId
from proveout.text import one_line
from proveout.wire.calls import Call, CallKind, ToolCall, ToolResult
from proveout.wire.extraction import UNKNOWN_FORMAT, read_entry, socket_calls
from proveout.wire.har import Entry, Response
from proveout.wire.payloads import Json

# What changes from one run of the same commands to the next.
_VOLATILE = re.compile(
    r"""<system-reminder>.*?</system-reminder>                      # Claude Code's notes to its model
    | \b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d(:\d\d[.\d]*)?                 # times
    | \b[A-Z][a-z]{2}\ +\d{1,2}\ \d\d:\d\d\b | \b\d\d:\d\d:\d\d\b
    | \b\d+\.\d+\ ?(s|sec|seconds)\b | \b\d+(\.\d+)?\ ?ms\b         # durations
    | \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b                 # UUIDs
    | \b0x[0-9a-f]{8,}\b | /tmp/tmp[\w.]+ | \bChunk\ ID:\ \w+
    | \bproveout-run-[0-9a-f]+ | \b[a-z2-9]{10}\.\d+\.\d+\b         # the run's token and id""",
    re.VERBOSE | re.DOTALL,
)
_CONTEXT_CHARACTERS = 60


@dataclass(frozen=True)
class RecordedCall:
    call: Call
    response: Response
    events: list[Json] | None
    """For a call over a WebSocket, whose response is only the handshake's."""


def recorded_calls(entries: Iterable[Entry]) -> Iterator[RecordedCall]:
    """Those that worked. Repeating a rate limit would only make the agent wait."""
    for entry in entries:
        messages = [[event for event, _ in one.events] for one in socket_calls(entry)]
        for place, call in enumerate(read_entry(entry)):
            if call.format != UNKNOWN_FORMAT and call.finished and call.error is None:
                yield RecordedCall(call, entry.response, messages[place] if messages else None)


class Playback:
    def __init__(self, run: RunId, recording: list[RecordedCall]) -> None:
        self._run = run
        self._unplayed = list(recording)
        self._tools: list[ToolCall] = []
        self._calls = 0

    def answer(self, asked: Call) -> tuple[RecordedCall | None, ReplayDiffered | None]:
        """Side calls and sub-agents run side by side, so the order of requests alone does not settle it."""
        self._calls += asked.kind is not CallKind.WARM_UP
        fitting = [one for one in self._unplayed if _kind(one.call) == _kind(asked)]
        if not fitting:
            return None, ReplayDiffered(
                run=self._run, call=self._calls, tool=None
            ) if asked.tools_offered or asked.continues else None
        chosen = max(
            fitting, key=lambda one: (_ids(one.call) == _ids(asked), one.call.asked_model == asked.asked_model)
        )
        self._unplayed = [one for one in self._unplayed if one is not chosen]
        difference = self._difference(chosen.call.results, asked.results)
        self._tools += chosen.call.tool_calls
        return chosen, difference

    def _difference(self, recorded: list[ToolResult], replayed: list[ToolResult]) -> ReplayDiffered | None:
        unmatched = list(replayed)
        for then in recorded:
            now = next((one for one in unmatched if one.id == then.id), unmatched[0] if unmatched else None)
            unmatched = [one for one in unmatched if one is not now]
            before, after = comparable(then), comparable(now)
            if before != after:
                named = (tool for tool in reversed(self._tools) if tool.id == then.id or tool.name == then.name)
                tool = next(named, ToolCall(name="a tool", arguments={}))
                start = max(_same_up_to(before, after) - _CONTEXT_CHARACTERS, 0)
                before, after = (one_line(("…" if start else "") + text[start:], 300) for text in (before, after))
                arguments = one_line(json.dumps(tool.arguments, ensure_ascii=False), 300)
                return ReplayDiffered(
                    run=self._run,
                    call=self._calls,
                    tool=tool.name,
                    arguments=arguments,
                    recorded=before,
                    replayed=after,
                )
        return None


def comparable(result: ToolResult | None) -> str:
    if result is None:
        return "(no result)"
    steady = _VOLATILE.sub(lambda found: "" if found[0].startswith("<") else "…", result.text)
    return f"{'error: ' if result.is_error else ''}{steady.strip()}"


def _same_up_to(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _kind(call: Call) -> tuple[str, bool, bool]:
    return call.format, call.kind is CallKind.WARM_UP, bool(call.tools_offered)


def _ids(call: Call) -> set[str]:
    return {str(result.id) for result in call.results}
