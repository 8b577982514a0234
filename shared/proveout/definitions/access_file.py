"""`secrets` and `host_ports`, which scenarios and profiles both have."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from proveout.access import Secret
from proveout.definitions.document import FileModel, Texts, one_or_many
from proveout.definitions.environment import VariableName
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
