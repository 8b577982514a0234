"""Whether the model was told of each skill and MCP server, going by the wire."""

import re
from collections.abc import Iterable, Mapping, Sequence

from proveout.profile import Profile
from proveout.wire.har import Entry

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")


def never_offered(
    profile: Profile, mcp_tools: Mapping[str, Sequence[str]], task: str, entries: Iterable[Entry]
) -> list[str]:
    """Agents word their offers in many ways, so any mention counts, except those that the task itself makes."""
    wanted = {f"the skill '{skill.name}'": _words(skill.name) for skill in profile.skills if not skill.only_by_hand}
    # By its tools, since an agent may name a server only to say that it failed.
    for server, tools in mcp_tools.items():
        if tools:
            wanted[f"the MCP server '{server}'"] = "|".join(_tool_pattern(server, tool) for tool in tools)
    for entry in entries:
        sent = [frame.data for frame in entry.frames or () if frame.type == "send"]
        sent += [entry.request.post_data.decoded()] if entry.request.post_data else []
        text = f" {_words(_ESCAPE.sub(' ', ' '.join(sent)))} ".replace(f" {_words(task)} ", " ")
        wanted = {what: pattern for what, pattern in wanted.items() if not re.search(f" ({pattern}) ", text)}
        if not wanted:
            break
    return list(wanted)


def _tool_pattern(server: str, tool: str) -> str:
    """A long name may be cut at either end. One word, such as `search`, needs its server or `mcp` before it."""
    words = _words(tool).split()
    if len(words) > 1:
        return f"{' '.join(words[:2])}|{' '.join(words[-2:])}"
    return rf"({_words(server)}|mcp( \w+){{1,4}}) {_words(tool)}"


def _words(text: str) -> str:
    """Agents change the punctuation in names."""
    return " ".join(re.findall("[a-z0-9]+", text.lower()))
