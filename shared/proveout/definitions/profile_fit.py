"""Whether an agent can take what its profile gives it. What it would ignore is refused."""

import re

from proveout.agents.entry import Agent, Driver
from proveout.definitions.profile_layers import Layers
from proveout.errors import suggest
from proveout.profile import PROVIDER_DEFAULTS, Provider, Wire

LATEST = "latest"
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+[-+.0-9A-Za-z]*")


def check_fit(profile: Layers, name: str, agent: Agent) -> None:
    if agent.takes_command and not profile.get("command"):
        raise profile.error("agent", f"agent '{name}' needs 'command': the shell line that starts it.")
    if profile.get("command") and not agent.takes_command:
        raise profile.error("command", f"agent '{name}' takes no 'command'. Remove it, or write 'agent: command'.")
    if agent.needs_model and not profile.get("model"):
        raise profile.error("agent", f"agent '{name}' needs 'model'.")
    if agent.driver is Driver.TERMINAL and not profile.get("terminal"):
        raise profile.error(
            "agent", f"agent '{name}' needs 'terminal: {{ready: PATTERN}}': its screen when it awaits input."
        )
    takes = {
        "model": agent.takes_model,
        "provider": agent.takes_model,
        "reasoning_effort": agent.efforts,
        "mcp_servers": agent.mcp,
        "skills": agent.skills_folder,
        "agents_md": agent.instructions_file,
        "extensions": agent.takes_extensions,
        "terminal": agent.driver is Driver.TERMINAL,
        "wait_until": agent.takes_model,
    }
    for key, taken in takes.items():
        if profile.get(key) and not taken:
            raise profile.error(
                key, f"agent '{name}' takes no '{key}'. Remove it; 'proveout agents' lists what each takes."
            )
    if (effort := profile.get("reasoning_effort")) and effort not in agent.efforts:
        raise profile.error(
            "reasoning_effort", f"agent '{name}' has no effort '{effort}'. {suggest(effort, agent.efforts)}"
        )
    version = profile.get("agent_version")
    if agent.package and version and version != LATEST and not _EXACT_VERSION.fullmatch(version):
        example = f"{agent.package.name}, such as {agent.package.default_version}"
        raise profile.error("agent_version", f"agent_version should be '{LATEST}' or an exact version of {example}.")


def choose_wire(profile: Layers, name: str, agent: Agent, provider: Provider, asked: Wire | None) -> Wire | None:
    """None for an agent that has no choice."""
    if asked and asked not in agent.wires:
        choices = f"It speaks: {', '.join(agent.wires)}" if agent.wires else "It chooses for itself"
        raise profile.error("provider", f"agent '{name}' cannot be set to speak '{asked}'. {choices}.", "wire")
    served = PROVIDER_DEFAULTS[provider.kind].wires
    # Someone's own endpoint may speak anything, and chat completions most likely.
    own = provider.is_custom or provider.script
    shared = [
        wire
        for wire in (agent.wires if own and Wire.RESPONSES in served else served)
        if wire in served and wire in agent.wires
    ]
    if agent.wires and not own and not (asked in shared if asked else shared):
        raise profile.error(
            "provider" if profile.get("provider") else "model",
            f"agent '{name}' would speak {asked or ' or '.join(agent.wires)}, which {provider.url} does not.",
        )
    return (asked or next(iter(shared), agent.wires[0])) if len(agent.wires) > 1 else None
