"""What the judge's model may do: read."""

import inspect
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from proveout.errors import CannotTellError
from proveout.events import Execution
from proveout.judging.evidence import Evidence
from proveout.shell import how_it_ended
from proveout.text import one_line
from proveout.wire.payloads import Json

_PAGE_CHARACTERS = 20_000
_PAGE_LINES = 200
_PAGE_CALLS = 50
_MATCHES = 50
_AROUND = 150
_MAX_ALTERNATIVES = 12


class ToolError(Exception):
    """For the model to read."""


class Action(NamedTuple):
    """A tool call of the agent's, or a command that Proveout ran on its work."""

    name: str
    arguments: str
    output: str


class Search(NamedTuple):
    what: str
    found_nothing: bool


@dataclass
class Tools:
    """One session's. Each public method is a tool, and its docstring is what the model is told."""

    evidence: Evidence
    executions: Sequence[Execution]
    searches: list[Search] = field(default_factory=list)

    @cached_property
    def actions(self) -> list[Action]:
        text = self.evidence.text
        return [
            *(
                Action(call.name, json.dumps(call.arguments, ensure_ascii=False), _result(call.result, call.is_error))
                for call in self.evidence.tool_calls
            ),
            *(
                Action("[run by Proveout]", one.command, f"[{how_it_ended(one)}]\n{text(one.stdout)}{text(one.stderr)}")
                for one in self.executions
            ),
        ]

    def list_directory(self, path: str = ".", offset: int = 0) -> str:
        """List a folder of the workspace, with its dot files."""
        workspace = self.evidence.workspace
        if (folder := workspace.resolve(path)) is None or workspace.tree[folder].kind != "folder":
            raise ToolError("there is no such folder in the workspace")
        endings = {"folder": "/", "link": " -> {0.content}", "file": " ({0.size} bytes)"}
        inside = (name for name in workspace.tree if name and name.rpartition("/")[0] == folder)
        lines = [name + endings[(entry := workspace.tree[name]).kind].format(entry) for name in sorted(inside)]
        return _page_of(lines, offset, _PAGE_LINES) or "[the folder is empty]"

    def read_file(self, path: str, offset: int = 0) -> str:
        """Read a page of a file in the workspace. The offset counts characters."""
        if not self.evidence.workspace.is_file(path):
            raise ToolError("there is no such file in the workspace")
        text = self.evidence.workspace.text(path)
        return "[a binary file]" if "\0" in text[:8000] else _page(text, offset)

    def search_files(self, text: str = "", glob: str = "**") -> str:
        """Find plain text, in any case, in the files that a glob such as src/**/*.ts names. With no text, find the
        files themselves. .git, node_modules and site-packages are searched only if the glob names them."""
        workspace = self.evidence.workspace
        paths = sorted({path for one in _globs(glob) for path in workspace.find(one)})
        if text and not any(map(workspace.is_file, paths)):
            raise ToolError("the glob names no file, so nothing was searched")

        def matches() -> Iterator[str]:
            for path in filter(workspace.is_file, paths):
                try:
                    yield from (f"{path}: {one}" for one in _occurrences(text, workspace.text(path)))
                except CannotTellError as error:
                    yield f"[not searched: {error}]"

        what = f"'{one_line(text)}' in {one_line(glob)}" if text else f"files named {one_line(glob)}"
        return self._searched(what, matches() if text else filter(None, paths))

    def list_tool_calls(self, offset: int = 0) -> str:
        """List, by number, the agent's tool calls over the whole run, then the commands that Proveout ran itself."""
        lines = [
            f"{number}. {action.name} {one_line(action.arguments, 300)} -> {one_line(action.output, 200)}"
            for number, action in enumerate(self.actions, start=1)
        ]
        return _page_of(lines, offset, _PAGE_CALLS) or "[there were no tool calls]"

    def search_tool_outputs(self, text: str) -> str:
        """Find plain text, in any case, in the names, arguments and outputs of all tool calls."""
        matches = (
            f"tool call {number}: {one}"
            for number, action in enumerate(self.actions, start=1)
            for one in _occurrences(text, "\n".join(action))
        )
        return self._searched(f"'{one_line(text)}' in the tool calls", matches)

    def get_tool_output(self, number: int, offset: int = 0) -> str:
        """Read a page of one tool call, with its arguments and its output."""
        if not 1 <= number <= len(self.actions):
            raise ToolError(f"there are {len(self.actions)} tool calls")
        return _page("\n".join(self.actions[number - 1]), offset)

    def read_agent_response(self, turn: int = 0, offset: int = 0) -> str:
        """Read what the agent said in a turn: by default the last. It shows what was claimed, not what was done."""
        turns = self.evidence.run.turns
        if not 0 <= turn <= len(turns):
            raise ToolError(f"there are {len(turns)} turns")
        return _page(self.evidence.text(turns[turn - 1].agent.stdout), offset) or "[it said nothing]"

    def _searched(self, what: str, matches: Iterator[str]) -> str:
        found = list(islice(matches, _MATCHES + 1))
        self.searches.append(Search(what, not found))
        more = ["[there are more; narrow the search]"] if len(found) > _MATCHES else []
        return "\n".join((f"[search {len(self.searches)}]", *(found[:_MATCHES] or ["[no match]"]), *more))


_TOOLS: dict[str, Callable[..., str]] = {
    name: member for name, member in vars(Tools).items() if inspect.isfunction(member) and name[0] != "_"
}
_ARGUMENTS = {
    name: msgspec.defstruct(
        name,
        [
            (key, one.annotation) if one.default is one.empty else (key, one.annotation, one.default)
            for key, one in list(inspect.signature(tool).parameters.items())[1:]
        ],
    )
    for name, tool in _TOOLS.items()
}


def declared(name: str, description: str, parameters: Json) -> Json:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


@cache
def reading_tools() -> list[Json]:
    schemas = msgspec.json.schema_components(list(_ARGUMENTS.values()))[1]
    return [declared(name, " ".join((tool.__doc__ or "").split()), schemas[name]) for name, tool in _TOOLS.items()]


def use(tools: Tools, name: str, arguments: Any) -> str:
    if name not in _TOOLS:
        return f"[error: there is no such tool. You can only read, with: {', '.join(_TOOLS)}]"
    try:
        given = (
            {key: value for key, value in arguments.items() if value is not None}
            if isinstance(arguments, dict)
            else arguments
        )
        return _TOOLS[name](tools, **msgspec.structs.asdict(msgspec.convert(given, _ARGUMENTS[name], strict=False)))
    except (ToolError, CannotTellError, ValueError) as error:
        return f"[error: {error}]"


def _globs(glob: str) -> list[str]:
    """Models write braces, and *.ts for such files anywhere."""
    if braces := re.search(r"\{([^{}]*)\}", glob):
        if glob.count(",") > _MAX_ALTERNATIVES:
            raise ToolError("the glob has too many alternatives")
        return [one for part in braces[1].split(",") for one in _globs(glob.replace(braces[0], part.strip(), 1))]
    return ["." if glob in ("**", ".", "") else glob if "/" in glob else f"**/{glob}"]


def _result(text: str | None, is_error: bool | None) -> str:
    return "[no result was seen, so it may never have run]" if text is None else f"{'[failed] ' * bool(is_error)}{text}"


def _occurrences(wanted: str, text: str) -> Iterator[str]:
    lowered, wanted, end = text.lower(), wanted.lower(), 0
    while end < len(lowered) and (start := lowered.find(wanted, end)) >= 0:
        end = start + len(wanted) + _AROUND
        yield one_line(text[max(start - _AROUND, 0) : end], 4 * _AROUND)


def _page(text: str, offset: int) -> str:
    end = max(offset, 0) + _PAGE_CHARACTERS
    return text[max(offset, 0) : end] + (f"\n[go on at offset {end}, of {len(text)}]" if end < len(text) else "")


def _page_of(lines: Sequence[str], offset: int, size: int) -> str:
    end = max(offset, 0) + size
    more = [f"[go on at offset {end}, of {len(lines)}]"] if end < len(lines) else []
    return "\n".join((*lines[max(offset, 0) : end], *more))
