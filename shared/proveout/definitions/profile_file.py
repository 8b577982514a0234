"""A profile as people write it."""

import posixpath
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from proveout.agents.built_in import ALIASES
from proveout.agents.catalog import agent_named
from proveout.definitions.access_file import Ports, Resources, Secrets
from proveout.definitions.document import FileModel, Text, Texts
from proveout.definitions.environment import Env, VariableName
from proveout.definitions.equipment_file import McpServers, TerminalFile
from proveout.definitions.slips import ShellLine, ShellLines
from proveout.errors import InputError
from proveout.profile import ProviderKind, Wire, origin_of

MAX_DESCRIPTION = 100_000


def _known_agent(name: str) -> str:
    try:
        agent_named(name := ALIASES.get(name, name))
    except InputError as error:
        raise ValueError(str(error)) from None
    return name


def profile_name(name: str) -> str:
    if "@" in name or "/" in name or len(name) > 100 or not name.isprintable():
        raise ValueError("a profile's name is one line of at most 100 characters, without '@' or '/'")
    return name


def checked_base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", url):
        raise ValueError("write a URL that starts with http:// or https://")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("the URL is stored, so it cannot hold a password or a query. Name the key with key_env")
    origin_of(url)
    return url.rstrip("/")


def _inside(path: str) -> str:
    normal = posixpath.normpath(path)
    if normal.startswith(("/", "../")) or normal in (".", ".."):
        raise ValueError(f"'{path}' should be a path inside $PROVEOUT_FILES, such as bin/acme")
    return normal


class ProviderFile(FileModel):
    kind: ProviderKind | None = None
    base_url: Annotated[str, AfterValidator(checked_base_url)] | None = None
    key_env: VariableName | None = None
    keys: Texts = Field(default_factory=list)
    script: Text | None = None
    wire: Wire | None = None

    @model_validator(mode="after")
    def _script_stands_alone(self) -> Self:
        if self.script and (self.base_url or self.key_env or self.keys):
            raise ValueError("a scripted model takes no base_url and no key")
        if self.key_env and self.keys:
            raise ValueError("keep either key_env or keys")
        return self


class ProfileFile(FileModel):
    name: Annotated[Text, AfterValidator(profile_name)] | None = None
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION)] = ""
    extends: Texts = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    agent: Annotated[str, AfterValidator(_known_agent)] | None = None
    agent_version: Text | None = None
    command: ShellLine | None = None
    model: Annotated[Text, Field(max_length=200)] | None = None
    provider: ProviderFile | None = None
    files: dict[Annotated[str, AfterValidator(_inside)], Text] = Field(default_factory=dict)
    setup: ShellLines = Field(default_factory=list)
    env: Env = Field(default_factory=dict)
    secrets: Secrets = Field(default_factory=dict)
    host_ports: Ports = Field(default_factory=list)
    reasoning_effort: Text | None = None
    mcp_servers: McpServers = Field(default_factory=list)
    skills: Texts = Field(default_factory=list)
    agents_md: Text | None = None
    extensions: Texts = Field(default_factory=list)
    terminal: TerminalFile | None = None
    wait_until: ShellLine | None = None
    resources: Resources = Field(default_factory=list)
