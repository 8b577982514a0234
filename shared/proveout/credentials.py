"""How each kind of provider wants its key."""

from collections.abc import Iterable

from proveout.profile import ProviderKind
from proveout.questions import LentKey

KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_USUAL_HEADER = {ProviderKind.ANTHROPIC: "x-api-key", ProviderKind.GEMINI: "x-goog-api-key"}
_ANTHROPIC_SIGN_IN = "oauth-2025-04-20"


def credential_headers(kind: ProviderKind, key: LentKey, names: Iterable[str] = (), betas: str = "") -> dict[str, str]:
    """`names` are the headers that the client chose. `betas` is its `anthropic-beta` header."""
    chosen = ["authorization"] if key.bearer else list(names) or [_USUAL_HEADER.get(kind, "authorization")]
    headers = {name: f"Bearer {key.value}" if name == "authorization" else key.value for name in chosen}
    if key.bearer and kind is ProviderKind.ANTHROPIC and _ANTHROPIC_SIGN_IN not in betas:
        headers["anthropic-beta"] = ",".join(filter(None, (betas, _ANTHROPIC_SIGN_IN)))
    return headers
