"""`secrets`, `host_ports` and `resources`, which scenarios and profiles both have."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from proveout.access import Resource, Secret
from proveout.definitions.document import FileModel, Texts, by_name, distinct_names, one_or_many
from proveout.definitions.environment import VariableName
from proveout.definitions.slips import ShellLine
from proveout.hosts import PUBLIC, HostPattern
from proveout.questions import GATEWAY_PORT


def _hosts(hosts: list[str]) -> list[str]:
    for host in hosts:
        if host == PUBLIC:
            raise ValueError("name the hosts that may receive the secret")
        HostPattern.parse(host)
    return hosts


def _not_the_gateways(port: int) -> int:
    if port == GATEWAY_PORT:
        raise ValueError(f"{port} is the gateway's own port in every sandbox")
    return port


class SecretFile(FileModel):
    from_env: VariableName
    hosts: Annotated[Texts, Field(min_length=1), AfterValidator(_hosts)]

    def frozen(self) -> Secret:
        return Secret(from_env=self.from_env, hosts=tuple(self.hosts))


Secrets = dict[VariableName, SecretFile]
Port = Annotated[int, Field(ge=1, le=65535), AfterValidator(_not_the_gateways)]
Ports = Annotated[list[Port], BeforeValidator(one_or_many), Field(max_length=25)]


class ResourceFile(FileModel):
    name: Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=60)]
    setup: ShellLine
    teardown: ShellLine | None = None
    exports: Annotated[list[VariableName], BeforeValidator(one_or_many)] = Field(default_factory=list)
    ports: Ports = Field(default_factory=list)

    def frozen(self) -> Resource:
        return Resource(
            name=self.name,
            setup=self.setup,
            teardown=self.teardown,
            exports=tuple(self.exports),
            ports=tuple(self.ports),
        )


Resources = Annotated[
    list[ResourceFile], BeforeValidator(by_name), Field(max_length=25), AfterValidator(distinct_names)
]


def exported(resources: list[ResourceFile]) -> list[str]:
    return [name for resource in resources for name in resource.exports]
