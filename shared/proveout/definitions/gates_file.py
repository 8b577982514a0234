"""A scenario's `gates`, as people write them."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from proveout.definitions.access_file import Port
from proveout.definitions.check_file import probed_url
from proveout.definitions.document import FileModel, Text, one_or_many
from proveout.definitions.environment import fits_in_a_variable
from proveout.definitions.slips import ShellLine

Turns = Annotated[int, Field(ge=1, le=50)]
Entries = Annotated[list[Any], BeforeValidator(one_or_many)]
"""Ids, sentences and definitions. Each is read by itself, so that a complaint is about the right kind."""


def _whole_url(url: str) -> str:
    if url.startswith("/"):
        raise ValueError("write a URL that starts with http://, https:// or a ${VARIABLE}")
    return probed_url(url)


class SelectFile(FileModel):
    prompt: Annotated[Text, AfterValidator(fits_in_a_variable)] | None = None
    criteria: Entries = Field(default_factory=list)
    max_iterations: Turns | None = None


class CommandGateFile(SelectFile):
    command: ShellLine | None = None


class ServingGateFile(CommandGateFile):
    ready: ShellLine | None = None
    ready_seconds: Annotated[float, Field(gt=0, le=3600)] = 60


class RunFile(ServingGateFile):
    port: Port = 3000


class DeployFile(ServingGateFile):
    url: Annotated[Text, AfterValidator(_whole_url)] | None = None
    teardown: ShellLine | None = None

    @model_validator(mode="after")
    def _undoes_the_command(self) -> Self:
        if self.teardown and not self.command:
            raise ValueError("'teardown' undoes 'command'. For what the agent deploys itself, use a resource's")
        return self


class GatesFile(FileModel):
    select: SelectFile | None = None
    build: CommandGateFile | None = None
    test: CommandGateFile | None = None
    run: RunFile | None = None
    deploy: DeployFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _named_is_configured(cls, data: Any) -> Any:
        if isinstance(data, list) and all(isinstance(name, str) for name in data):
            data = dict.fromkeys(data)
        return {name: {} if gate is None else gate for name, gate in data.items()} if isinstance(data, dict) else data
