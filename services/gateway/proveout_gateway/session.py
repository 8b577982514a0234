"""What one run may do through the gateway."""

import secrets
from dataclasses import dataclass, field
from typing import Protocol

from proveout.profile import ProviderKind
from proveout_gateway.policy import NetworkPolicy
from proveout_gateway.recorder import Recorder


class Cuttable(Protocol):
    def cut(self) -> None:
        """Record whatever is under way as broken off, and hang up."""


@dataclass(frozen=True)
class ModelAccess:
    kind: ProviderKind
    base_url: str
    key: str | None = field(repr=False)


@dataclass
class RunSession:
    policy: NetworkPolicy
    model: ModelAccess | None
    recorder: Recorder
    password: str = field(default_factory=lambda: secrets.token_hex(16))
    token: str = field(default_factory=lambda: f"proveout-run-{secrets.token_hex(16)}")
    token_works: bool = True
    connections: set[Cuttable] = field(default_factory=set)

    def end_turn(self) -> None:
        self.token_works = False
        for connection in list(self.connections):
            connection.cut()
