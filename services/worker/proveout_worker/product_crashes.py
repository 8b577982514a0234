"""Crashes of the commands and MCP servers under test. Commands are watched, not wrapped, so they behave as ever."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from proveout.text import one_line
from proveout_worker.agents.equipment import MCP_CRASHES
from proveout_worker.commands import Shell

_SIGNS = (
    r"^Traceback \(most recent call last\):$",
    r"\b(Segmentation fault|Bus error|Illegal instruction|core dumped)\b|^Aborted$",
    r"^thread '.* panicked at|^goroutine \d+ \[running\]:|^Node\.js v\d",
    r'^Exception in thread "|^Unhandled exception\. System\.',
    r"\b(?i:exit(ed with)? (status|code)):? 13[24569]\b",
)
_CRASH = re.compile("|".join(_SIGNS), re.MULTILINE)
_FIRST_FRAME = re.compile(r'^Traceback \(most recent call last\):\n +File "([^"]+)"', re.MULTILINE)
_RAISED = re.compile(r"(?:\n .*)+\n(.+)")
_PROGRAM = re.compile(r"(?:^|[;|&(\n`])\s*(?:\w+=\S*\s+|(?:timeout \S+|time|env|exec|sudo|npx|uvx)\s+)*([^\s;|&()<>]+)")
_PLUMBING = {"cd", "echo", "cat", "head", "tail", "grep", "tee", "true", "ls", "printf", "sort", "wc", "1", "2"}
_LISTED = 10


def crashed_commands(product: Sequence[str], seen: Iterable[tuple[str, str]]) -> Iterator[str]:
    """`seen` holds shell lines, each with what it printed."""
    for line, output in seen:
        if not (crash := _CRASH.search(output)):
            continue
        programs = {posixpath.basename(word) for word in _PROGRAM.findall(line)} - _PLUMBING
        started = {posixpath.basename(path) for path in _FIRST_FRAME.findall(output)}
        for name in product:
            # In a line with other programs, the crash must name it.
            is_named = name in programs and re.search(rf"/{re.escape(name)}\b", output)
            if name in started or programs == {name} or is_named:
                raised = _RAISED.match(output, crash.end()) if crash[0].startswith("Traceback") else None
                said = one_line(raised[1] if raised else crash[0])
                yield f"{name} crashed in `{one_line(line, 120)}`: {said}"


async def crashed_servers(shell: Shell) -> list[str]:
    """Their launchers write these down."""
    if not any(server.name in shell.order.scenario.product for server in shell.order.profile.mcp_servers):
        return []
    endings = (line.partition(" ") for line in (await shell.read(f"cat {MCP_CRASHES}")).splitlines())
    return [one_line(f"the MCP server {name} exited with status {status}") for name, _, status in endings]


def listed(crashes: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(crashes))[:_LISTED]
