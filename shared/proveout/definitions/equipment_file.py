"""A profile's `mcp_servers` and `terminal`, as people write them."""

import re
import shlex
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from proveout.definitions.document import FileModel, Pattern, Text, Texts, by_name, distinct_names
from proveout.definitions.environment import Env
from proveout.profile import McpServer
from proveout.variables import references

_CREDENTIAL = re.compile(r"authori[sz]ation|cookie|api[-_]?key|(secret|password|token)$", re.IGNORECASE)

Headers = dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Annotated[str, Field(pattern=r"^[^\r\n]*$")]]


def _server_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
        raise ValueError("it becomes part of each tool's name, so use at most 40 letters, digits, '-' and '_'")
    return name


class McpServerFile(FileModel):
    name: Annotated[str, AfterValidator(_server_name)]
    type: Literal["stdio", "http"] | None = None
    command: Text | None = None
    args: list[str] = Field(default_factory=list)
    env: Env = Field(default_factory=dict)
    url: Text | None = None
    headers: Headers = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        local, remote = self.command or self.args or self.env, self.url or self.headers
        if not (self.command or self.url) or (local and remote) or self.type == ("http" if local else "stdio"):
            raise ValueError("write either command (with args and env) or url (with headers)")
        parts = urlsplit(self.url or "")
        if (
            self.url
            and not references(self.url)
            and not (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0)
        ):
            raise ValueError("write a url that starts with http:// or https://")
        named = [*self.headers.items(), *self.env.items(), *parse_qsl(parts.query), ("password", parts.password or "")]
        for name, value in named:
            if _CREDENTIAL.search(name) and value and not references(value):
                raise ValueError(
                    f"a profile is stored for good, so it cannot hold the value of '{name}'. "
                    "Declare it under 'secrets', and refer to it here as ${NAME}"
                )
        self.frozen()
        return self

    def frozen(self) -> McpServer:
        # `command: acme mcp` is how people write it, and no program has such a name.
        words = shlex.split(self.command) if self.command and not self.args else [self.command or "", *self.args]
        return McpServer(
            name=self.name,
            command=words[0] or None,
            args=tuple(words[1:]),
            env=self.env,
            url=self.url,
            headers=self.headers,
        )


McpServers = Annotated[
    list[McpServerFile], BeforeValidator(by_name), Field(max_length=100), AfterValidator(distinct_names)
]


class DialogFile(FileModel):
    when: Pattern
    press: Annotated[Texts, Field(min_length=1)]


class TerminalFile(FileModel):
    ready: Pattern
    done: Pattern | None = None
    busy: Pattern | None = None
    dialogs: list[DialogFile] = Field(default_factory=list)
    submit: Annotated[Texts, Field(min_length=1)] = Field(default=["Enter"])
    quiet_seconds: Annotated[float, Field(gt=0, le=3600)] = 1.0
