"""A scenario as frozen at submission: what must stay equal between the profiles that are compared."""

from typing import Literal

from msgspec import Struct

from proveout.access import Secret
from proveout.ids import Digest


class InjectedFault(Struct, frozen=True, kw_only=True):
    """What the gateway does to some of a run's model calls, counted from 1."""

    calls: tuple[int, ...]
    status: int | None = None
    retry_after_seconds: int | None = None
    latency_seconds: float = 0
    cut_after_bytes: int | None = None


class Scenario(Struct, frozen=True, kw_only=True):
    id: str
    task: str
    fixture: Digest | None = None
    prepare: tuple[str, ...] = ()
    verifier: Digest | None = None
    verify: tuple[str, ...]
    protect: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    solution: str | None = None
    """A path within `private_files`."""
    private_files: Digest | None = None
    """The tree that `@scenario` stands for. Only `prepare`, checks and the oracle see it."""
    workspace_mode: Literal["rw", "ro"] = "rw"
    network: tuple[str, ...] = ("public",)
    env: dict[str, str] = {}
    secrets: dict[str, Secret] = {}
    host_ports: tuple[int, ...] = ()
    faults: tuple[InjectedFault, ...] = ()
    wall_seconds: float
    verify_seconds: float
    setup_seconds: float
    max_iterations: int = 1
