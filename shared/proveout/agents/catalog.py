"""Finding an agent by name: among ours, then among those that installed packages add."""

from functools import cache
from typing import TYPE_CHECKING

from proveout.agents.built_in import BUILT_IN
from proveout.agents.entry import Agent, Driver
from proveout.errors import InputError, describe, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "proveout.agents"


def agent_names() -> list[str]:
    return list(dict.fromkeys((*BUILT_IN, *sorted(_added()))))


def agent_named(name: str) -> Agent:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in _added():
        raise InputError(f"unknown agent '{name}'. {suggest(name, agent_names())}")
    entry = _added()[name]
    try:
        agent = entry.load()
    except Exception as error:
        raise InputError(f"agent '{name}' cannot be loaded from {entry.value} ({describe(error)}).") from None
    if not isinstance(agent, Agent) or agent.driver not in (Driver.ACP, Driver.COMMAND, Driver.TERMINAL):
        raise InputError(
            f"{entry.value} should be a proveout.agents.entry.Agent with the driver acp, command or terminal."
        )
    if not (agent.package or agent.takes_command or any(setting.arguments for setting in agent.settings)):
        raise InputError(f"{entry.value} has nothing to start. Give it a package, takes_command or arguments.")
    return agent


@cache
def _added() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
