"""`proveout agents`."""

from typing import Any

from proveout.agents.built_in import ALIASES
from proveout.agents.catalog import agent_named, agent_names
from proveout.errors import InputError
from proveout_cli.options import AsJson
from proveout_cli.terminal import say, say_json, table, tell

_TAKES = {
    "mcp_servers": "MCP",
    "skills": "Skills",
    "agents_md": "AGENTS.md",
    "extensions": "Extensions",
    "continues_session": "Session",
}


def agents(*, as_json: AsJson = False) -> None:
    found = []
    for name in agent_names():
        try:
            found.append(_capabilities(name))
        except InputError as error:
            tell(f"proveout: {error}")
    if as_json:
        say_json({"agents": found})
        return
    rows = [
        (
            one["name"],
            one["default_version"] or "",
            one["driver"],
            *("yes" if one[key] else "-" for key in _TAKES),
            "..".join(dict.fromkeys(one["reasoning_efforts"][:1] + one["reasoning_efforts"][-1:])) or "-",
            " ".join(one["wires"]),
        )
        for one in found
    ]
    table(("Agent", "Version", "Driver", *_TAKES.values(), "Effort", "Wires"), rows)
    say("\nSession: a later prompt joins the same session. Otherwise it carries the task and the history.")
    say(f"Also accepted: {', '.join(f'{alias} ({name})' for alias, name in ALIASES.items())}.")


def _capabilities(name: str) -> dict[str, Any]:
    agent = agent_named(name)
    return {
        "name": name,
        "title": agent.title,
        "aliases": [alias for alias, meant in ALIASES.items() if meant == name],
        "driver": agent.driver,
        "package": agent.package and agent.package.name,
        "default_version": agent.package and agent.package.default_version,
        "wires": agent.wires,
        "reasoning_efforts": agent.efforts,
        "mcp_servers": agent.mcp is not None,
        "skills": agent.skills_folder is not None,
        "agents_md": agent.instructions_file is not None,
        "extensions": agent.takes_extensions,
        "continues_session": agent.continues_session,
    }
