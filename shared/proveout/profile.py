"""A profile as frozen in a numbered version: what is being compared."""

from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from proveout.access import Secret
from proveout.ids import Digest


class ProviderKind(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    GITHUB = "github"


class ProviderDefaults(NamedTuple):
    base_url: str
    key_env: str


PROVIDER_DEFAULTS = {
    ProviderKind.OPENAI: ProviderDefaults("https://api.openai.com/v1", "OPENAI_API_KEY"),
    ProviderKind.ANTHROPIC: ProviderDefaults("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    ProviderKind.GEMINI: ProviderDefaults("https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
    ProviderKind.GITHUB: ProviderDefaults("https://models.github.ai/inference", "GITHUB_TOKEN"),
}


def origin_of(url: str) -> str:
    """Scheme, host and port: the unit that a key is bound to."""
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    return f"{parts.scheme}://{host}:{parts.port or (443 if parts.scheme == 'https' else 80)}"


class Provider(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: ProviderKind
    base_url: str | None = None
    """None for the scripted model."""
    key_env: str | None = None
    """The variable that holds the key, if the profile names one."""
    keys: tuple[str, ...] = ()
    """The labels of stored keys, if the profile names them."""
    script: Digest | None = None

    @property
    def url(self) -> str:
        """For the scripted model, that of the provider which it stands in for."""
        return self.base_url or PROVIDER_DEFAULTS[self.kind].base_url

    @property
    def is_custom(self) -> bool:
        return origin_of(self.url) != origin_of(PROVIDER_DEFAULTS[self.kind].base_url)


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Defaults are left out of the stored form, so a new field does not change the digest of a saved version."""

    name: str
    labels: dict[str, str] = {}
    agent: str
    agent_version: str | None = None
    command: str | None = None
    model: str | None = None
    provider: Provider | None = None
    files: Digest | None = None
    setup: tuple[str, ...] = ()
    env: dict[str, str] = {}
    secrets: dict[str, Secret] = {}
    host_ports: tuple[int, ...] = ()
