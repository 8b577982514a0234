"""Asking a provider whether it accepts a key, with a request that costs nothing."""

import urllib.error
import urllib.request
from http.client import HTTPException

from proveout.credentials import credential_headers
from proveout.profile import Provider, ProviderKind
from proveout.questions import LentKey

_WAIT_SECONDS = 30
_LISTS_MODELS = {ProviderKind.ANTHROPIC: "/v1", ProviderKind.GEMINI: "/v1beta"}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to another origin."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def check_key(provider: Provider, key: LentKey) -> tuple[bool | None, str]:
    """True, False, or None if the answer does not tell. The text never holds the provider's own words."""
    version = _LISTS_MODELS.get(provider.kind, "")
    headers = credential_headers(provider.kind, key) | {"anthropic-version": "2023-06-01", "user-agent": "proveout"}
    request = urllib.request.Request(f"{provider.url.removesuffix(version)}{version}/models", headers=headers)
    try:
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=_WAIT_SECONDS):
            return True, "accepted"
    except urllib.error.HTTPError as error:
        refused = error.code in (401, 403) or (error.code == 400 and provider.kind is ProviderKind.GEMINI)
        return (False, f"refused with HTTP {error.code}") if refused else (None, f"could not tell: HTTP {error.code}")
    except (OSError, HTTPException) as error:
        return None, f"could not tell: {getattr(error, 'reason', None) or type(error).__name__}"
