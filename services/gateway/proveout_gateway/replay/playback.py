"""Which recorded answer a request gets, and where a session first leaves its recording."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from proveout.events import ReplayDiffered
from proveout.ids import RunId
from proveout.text import counted, one_line
from proveout.wire.calls import Call, CallKind, ToolCall, ToolResult
from proveout.wire.extraction import UNKNOWN_FORMAT, format_of, read_entry, socket_calls
from proveout.wire.har import Entry, Request, Response
from proveout.wire.payloads import Json

# What changes from one run of the same commands to the next.
_VOLATILE = re.compile(
    r"""<system-reminder>.*?</system-reminder>                      # Claude Code's notes to its model
    | \b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d(:\d\d[.\d]*)?                 # times
    | \b[A-Z][a-z]{2}\ +\d{1,2}\ \d\d:\d\d\b | \b\d\d:\d\d:\d\d\b
    | \b\d+\.\d+\ ?(s|sec|seconds)\b | \b\d+(\.\d+)?\ ?ms\b         # durations
    | \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b                 # UUIDs
    | \b0x[0-9a-f]{8,}\b | /tmp/tmp[\w.]+ | \b(Chunk\ ID|PGID):\ \w+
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


def is_side_request(entry: Entry) -> bool:
    """One that the provider answered and that no format reads, such as a list of models."""
    answered = entry.response.status == 200 and entry.response.content.text is not None and not entry.outside
    return answered and format_of(entry.request) is None


class Tape(NamedTuple):
    calls: list[RecordedCall]
    side_requests: list[tuple[str, Response]]

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        tape = cls([], [])
        for entry in entries:
            tape.calls.extend(recorded_calls([entry]))
            if is_side_request(entry):
                tape.side_requests.append((_name_of(entry.request), entry.response))
        return tape


def _name_of(request: Request) -> str:
    """Without the base URL, which a recording need not share with its replay."""
    return f"{request.method} /{request.path.rpartition('/')[2]}"


class Playback:
    def __init__(self, run: RunId, tape: Tape) -> None:
        self._run = run
        self._unplayed = list(tape.calls)
        self._side_requests = list(tape.side_requests)
        self._uses_tools = any(one.call.tools_offered for one in tape.calls)
        self._tools: list[ToolCall] = []
        self._calls = 0

    def answer(self, asked: Call) -> tuple[RecordedCall | None, ReplayDiffered | None]:
        """Side calls and sub-agents run side by side, so the order of requests alone does not settle it."""
        self._calls += asked.kind is not CallKind.WARM_UP
        fitting = [one for one in self._unplayed if _kind(one.call) == _kind(asked)]
        if not fitting:
            # Whether a title is asked for in time varies from run to run.
            is_side_call = self._uses_tools and not (asked.tools_offered or asked.continues)
            return None, None if is_side_call else self._calls_differ(
                self._calls, "no such call", "a call to the model"
            )
        chosen = max(
            fitting, key=lambda one: (_ids(one.call) == _ids(asked), one.call.asked_model == asked.asked_model)
        )
        self._unplayed = [one for one in self._unplayed if one is not chosen]
        difference = self._difference(chosen.call.results, asked.results)
        self._tools += chosen.call.tool_calls
        return chosen, difference

    def answer_side_request(self, request: Request) -> tuple[Response | None, ReplayDiffered | None]:
        """In the recorded order, and the last one again as often as it is asked for."""
        places = [place for place, (name, _) in enumerate(self._side_requests) if name == _name_of(request)]
        if not places:
            return None, self._calls_differ(self._calls + 1, "no such request", one_line(_name_of(request)))
        return (self._side_requests.pop(places[0]) if len(places) > 1 else self._side_requests[places[0]])[1], None

    def left_over(self) -> ReplayDiffered | None:
        """At the end of the turn."""
        left = [one for one in self._unplayed if one.call.continues and not one.call.second_look]
        if not left and (self._calls or not self._unplayed):
            return None
        return self._calls_differ(
            self._calls + 1, counted(len(left or self._unplayed), "more call"), "the agent stopped"
        )

    def _calls_differ(self, call: int, recorded: str, replayed: str) -> ReplayDiffered:
        return ReplayDiffered(run=self._run, call=call, tool=None, recorded=recorded, replayed=replayed)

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
