"""Whether the model was told of each skill, MCP server and instruction, going by the wire."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence

from proveout.profile import Profile, Skill
from proveout.wire.har import Entry

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_TELLING_WORDS = 6
_UNCUT_CHARACTERS = 50


def never_offered(
    profile: Profile, mcp_tools: Mapping[str, Sequence[str]], instructions: str, task: str, entries: Iterable[Entry]
) -> list[str]:
    """A name alone shows nothing: `review` and `read_file` are in many a request anyway."""
    wanted = {f"the skill '{skill.name}'": _skill_pattern(skill) for skill in profile.skills if not skill.only_by_hand}
    # By its tools, since an agent may name a server only to say that it failed.
    for server, tools in mcp_tools.items():
        if tools:
            wanted[f"the MCP server '{server}'"] = "|".join(_tool_pattern(server, tool) for tool in tools)
    # Some agents drop its comments or its front matter.
    if lines := sorted(filter(None, map(_opening, instructions.splitlines())), key=len)[-20:]:
        wanted["its agents_md"] = "|".join(lines)
    for entry in entries:
        sent = [frame.data for frame in entry.frames or () if frame.type == "send"]
        sent += [entry.request.post_data.decoded()] if entry.request.post_data else []
        text = f" {_words(_ESCAPE.sub(_unescaped, ' '.join(sent)))} ".replace(f" {_words(task)} ", " ")
        wanted = {what: pattern for what, pattern in wanted.items() if not re.search(f" ({pattern}) ", text)}
        if not wanted:
            break
    return list(wanted)


def _skill_pattern(skill: Skill) -> str:
    """Its name, with its description or as a part of its path."""
    name, described = _words(skill.name), _opening(skill.description)
    return rf"{name} skill md|{name}( \w+){{0,4}} {described}" if described else name


def _tool_pattern(server: str, tool: str) -> str:
    """Every agent puts the server, or `mcp` and some name for it, before the tool. A long name may be cut."""
    words = _words(tool).split()
    prefixed = rf"({_words(server)}|mcp( \w+){{1,4}}) {' '.join(words[:2])}"
    return prefixed if len(server + tool) < _UNCUT_CHARACTERS else f"{prefixed}|{' '.join(words[-3:])}"


def _opening(text: str) -> str:
    return " ".join(_words(text).split()[:_TELLING_WORDS])


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else " "


def _words(text: str) -> str:
    """Agents change the punctuation in names, and some write XML."""
    return " ".join(re.findall("[a-z0-9]+", html.unescape(text).lower()))
