"""The URL that a model call is sent to."""

from urllib.parse import urlsplit

from proveout.profile import Provider, ProviderKind

_LIKE_OPENAI = (ProviderKind.OPENAI, ProviderKind.GITHUB)
_VERSIONS = ("/v1", "/v1beta")


def as_base_url(root: str, kind: ProviderKind) -> str:
    """OpenAI's SDK wants the API's version in its base URL, and the others do not."""
    return f"{root}/v1" if kind in _LIKE_OPENAI else root


def provider_url(kind: ProviderKind, base_url: str, path: str) -> str:
    """`path` is what the agent asked for, query included. A base URL may or may not end in the API's version."""
    if kind in _LIKE_OPENAI:
        return base_url + (path.removeprefix("/v1") if path.startswith("/v1/") else path)
    if kind is ProviderKind.GEMINI and path.startswith("/v1/chat/"):
        return base_url.removesuffix("/openai").removesuffix("/v1beta") + "/v1beta/openai" + path.removeprefix("/v1")
    version = next((version for version in _VERSIONS if path.startswith(f"{version}/")), "")
    return base_url.removesuffix(version) + path


def proxied_url(provider: Provider, base_url: str, path: str) -> str:
    """For an agent that asked for the provider by its real address. `base_url` may be a stand-in's."""
    own_path = urlsplit(provider.url).path
    if base_url == provider.url:
        return base_url.removesuffix(own_path) + path
    rest = path.removeprefix(own_path)
    return provider_url(provider.kind, base_url, f"/v1{rest}" if provider.kind in _LIKE_OPENAI else rest)
