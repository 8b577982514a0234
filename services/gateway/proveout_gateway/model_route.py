"""Where a request to the gateway's own address goes."""

from proveout.profile import ProviderKind

_VERSIONS = ("/v1", "/v1beta")


def provider_url(kind: ProviderKind, base_url: str, path: str) -> str:
    """`path` is what the agent asked for, query included. A base URL may or may not end in the API's version."""
    if kind in (ProviderKind.OPENAI, ProviderKind.GITHUB):
        return base_url + (path.removeprefix("/v1") if path.startswith("/v1/") else path)
    if kind is ProviderKind.GEMINI and path.startswith("/v1/chat/"):
        return base_url.removesuffix("/openai").removesuffix("/v1beta") + "/v1beta/openai" + path.removeprefix("/v1")
    version = next((version for version in _VERSIONS if path.startswith(f"{version}/")), "")
    return base_url.removesuffix(version) + path
