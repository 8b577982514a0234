"""The variables of a run's commands. None of them comes from the caller's own."""

from collections.abc import Mapping

from proveout.agents import AGENTS
from proveout.questions import GATEWAY_PORT
from proveout.records import Order
from proveout.variables import (
    BASE_URL_VARIABLES,
    CA_VARIABLES,
    NO_PROXY_VARIABLES,
    PROXY_VARIABLES,
    TOKEN_VARIABLES,
    expand,
)
from proveout_worker.sandbox.interface import CA_BUNDLE, FILES, HOME, WORKSPACE

_GATEWAY = f"http://127.0.0.1:{GATEWAY_PORT}"
_FIXED = {
    "HOME": HOME,
    "USER": "agent",
    "LANG": "C.UTF-8",
    "PROVEOUT_WORKSPACE": WORKSPACE,
    "PROVEOUT_FILES": FILES,
    **dict.fromkeys(PROXY_VARIABLES, _GATEWAY),
    **dict.fromkeys(NO_PROXY_VARIABLES, "localhost,127.0.0.1,::1"),
    **dict.fromkeys(CA_VARIABLES, CA_BUNDLE),
    **{name: _GATEWAY + path for name, path in BASE_URL_VARIABLES.items()},
}


def run_environment(order: Order, toolchains: Mapping[str, str], token: str) -> dict[str, str]:
    """The scenario's `env` comes last: what must stay equal wins over what is compared."""
    profile, agent = order.profile, AGENTS[order.profile.agent]
    base = {
        **toolchains,
        **_FIXED,
        **dict.fromkeys(TOKEN_VARIABLES, token),
        **agent.env,
        "PATH": f"{FILES}/bin:{HOME}/.local/bin:{toolchains['PATH']}",
        "PROVEOUT_RUN_ID": order.run,
        "PROVEOUT_MODEL": profile.model or "",
    }
    if agent.model_variable and profile.model:
        base[agent.model_variable] = profile.model
    return expand(expand(base, profile.env), order.scenario.env)
