"""A scenario as people write it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from proveout.definitions.document import FileModel, Text, Texts
from proveout.definitions.environment import Env
from proveout.hosts import PUBLIC, HostPattern

MAX_SECONDS = 7 * 24 * 3600
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]


class Fixture(FileModel):
    path: Text | None = None
    git: Text | None = None
    ref: Text | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.git is None) or (self.path and self.ref):
            raise ValueError("write a path, or {git: URL, ref: REF}")
        return self


class Limits(FileModel):
    wall_seconds: Seconds = 1800
    verify_seconds: Seconds = 600
    setup_seconds: Seconds = 1800


def _fixture_shorthand(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


def _network(hosts: list[str]) -> list[str]:
    if hosts == ["none"]:
        return []
    for host in hosts:
        if host == "none":
            raise ValueError("'none' cannot stand beside hosts")
        HostPattern.parse(host)
    return hosts


def _network_word(value: Any) -> Any:
    # A slip in one of the two words must not pass for the name of a host.
    if isinstance(value, str) and value not in (PUBLIC, "none") and "." not in value:
        raise ValueError(f"write public, none or a list of hosts, not '{value}'")
    return value


class ScenarioFile(FileModel):
    id: Annotated[Text, Field(max_length=200)] | None = None
    description: str = ""
    task: Text | None = None
    prompt: Text | None = None
    fixture: Annotated[Fixture, BeforeValidator(_fixture_shorthand)] | None = None
    prepare: Texts = Field(default_factory=list)
    verifier: Text | None = None
    verify: Texts = Field(default_factory=list, max_length=1000)
    protect: Texts = Field(default_factory=list)
    allow: Texts = Field(default_factory=list)
    solution: Text | None = None
    workspace_mode: Literal["rw", "ro"] = "rw"
    network: Annotated[Texts, AfterValidator(_network), BeforeValidator(_network_word)] = Field(default=[PUBLIC])
    backend: Literal["local"] = "local"
    limits: Limits = Field(default_factory=Limits)
    env: Env = Field(default_factory=dict)
