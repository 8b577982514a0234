"""The variables of a run's commands. None of them comes from the caller's own."""

from collections.abc import Mapping

from proveout.agents.catalog import agent_named
from proveout.agents.settings import as_texts, settings_for
from proveout.questions import GATEWAY_PORT, Session
from proveout.records import Order
from proveout.variables import (
    BASE_URL_VARIABLES,
    NO_PROXY_VARIABLES,
    PROXY_VARIABLES,
    SHARED_SKILLS,
    TOKEN_VARIABLES,
    expand,
)
from proveout_worker.agents.equipment import MCP_CONFIG
from proveout_worker.sandbox.interface import FILES, HOME, WORKSPACE

_GATEWAY = f"http://127.0.0.1:{GATEWAY_PORT}"
_FIXED = {
    "HOME": HOME,
    "USER": "agent",
    # The system is read-only, so this only lets Debian's pip install into HOME.
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "npm_config_prefix": f"{HOME}/.local",
    "NODE_USE_ENV_PROXY": "1",
    "PROVEOUT_WORKSPACE": WORKSPACE,
    "PROVEOUT_FILES": FILES,
    "PROVEOUT_MCP_CONFIG": f"{HOME}/{MCP_CONFIG}",
    **dict.fromkeys(PROXY_VARIABLES, _GATEWAY),
    **dict.fromkeys(NO_PROXY_VARIABLES, "localhost,127.0.0.1,::1"),
    **{name: _GATEWAY + path for name, path in BASE_URL_VARIABLES.items()},
}


def run_environment(
    order: Order, toolchains: Mapping[str, str], session: Session, exported: Mapping[str, str], *, for_checks: bool
) -> dict[str, str]:
    """The scenario's `env` comes last: what must stay equal wins over what is compared."""
    profile, agent = order.profile, agent_named(order.profile.agent)
    # What the agent installed is there for checks too, but cannot take the place of their tools.
    path = [toolchains["PATH"], f"{HOME}/.local/bin"] if for_checks else [f"{HOME}/.local/bin", toolchains["PATH"]]
    base = {
        "LANG": "C.UTF-8",
        **toolchains,
        **_FIXED,
        **dict.fromkeys(TOKEN_VARIABLES, session.token),
        **session.stand_ins,
        "PATH": ":".join((f"{FILES}/bin", *path)),
        "PROVEOUT_RUN_ID": order.run,
        "PROVEOUT_MODEL": profile.model or "",
        "PROVEOUT_REASONING_EFFORT": profile.reasoning_effort or "",
        "PROVEOUT_SKILLS": f"{HOME}/{agent.skills_folder or SHARED_SKILLS}",
    }
    base |= as_texts(settings_for(agent, profile).env, base) | dict(exported)
    return expand(expand(base, profile.env), order.scenario.env)
