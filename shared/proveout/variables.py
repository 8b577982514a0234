"""The variables that Proveout sets in a sandbox, and `${...}` references to them."""

import re
from collections.abc import Mapping

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
NO_PROXY_VARIABLES = ("NO_PROXY", "no_proxy")
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
)
TOKEN_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
BASE_URL_VARIABLES = {"OPENAI_BASE_URL": "/v1", "ANTHROPIC_BASE_URL": "", "GOOGLE_GEMINI_BASE_URL": ""}
"""Each with the path that follows the gateway's address."""

SANDBOX_VARIABLES = frozenset(
    {"PATH", "HOME", "USER", "LANG", "PROVEOUT_RUN_ID", "PROVEOUT_WORKSPACE", "PROVEOUT_FILES", "PROVEOUT_MODEL"}
).union(PROXY_VARIABLES, NO_PROXY_VARIABLES, CA_VARIABLES, TOKEN_VARIABLES, BASE_URL_VARIABLES)

_REFERENCE = re.compile(r"\$(\$?)\{([^}]*)\}")


def references(value: str) -> list[str]:
    """The variables that a value refers to. `$${NAME}` is the text `${NAME}`."""
    return [name for escaped, name in _REFERENCE.findall(value) if not escaped]


def expand(base: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """`base` with `env` laid over it in order, each value's references filled from what came before."""
    result = dict(base)
    for name, value in env.items():
        result[name] = _REFERENCE.sub(lambda found: found[0][1:] if found[1] else result.get(found[2], ""), value)
    return result
