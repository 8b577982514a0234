"""The agents that Proveout can drive. What makes one different from another is an entry here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from proveout.profile import ProviderKind


class Driver(Enum):
    COMMAND = auto()
    REFERENCE = auto()
    ORACLE = auto()
    NOP = auto()
    ACP = auto()


@dataclass(frozen=True)
class NpmPackage:
    name: str
    default_version: str
    program: str
    minimum_node: int


@dataclass(frozen=True)
class Agent:
    driver: Driver
    takes_command: bool = False
    takes_model: bool = True
    needs_model: bool = False
    provider: ProviderKind | None = None
    """The provider that it uses unless the profile names one."""
    package: NpmPackage | None = None
    model_variable: str | None = None
    bearer_env: str | None = None
    """A variable with a sign-in token that its provider accepts from this agent in place of a key."""
    env: Mapping[str, str] = field(default_factory=dict)
    acp_mode: str | None = None
    """The ACP session mode in which the agent acts without a second model vetting its commands."""


AGENTS: Mapping[str, Agent] = {
    "command": Agent(Driver.COMMAND, takes_command=True),
    "acp": Agent(Driver.ACP, takes_command=True),
    "reference": Agent(Driver.REFERENCE, needs_model=True),
    "oracle": Agent(Driver.ORACLE, takes_model=False),
    "nop": Agent(Driver.NOP, takes_model=False),
    "claude-code": Agent(
        Driver.ACP,
        provider=ProviderKind.ANTHROPIC,
        package=NpmPackage("@agentclientprotocol/claude-agent-acp", "0.117.1", "claude-agent-acp", minimum_node=22),
        model_variable="ANTHROPIC_MODEL",
        bearer_env="CLAUDE_CODE_OAUTH_TOKEN",
        env={
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
        acp_mode="default",
    ),
}
