"""A scenario as frozen at submission: what must stay equal between the profiles that are compared."""

from typing import Literal

from msgspec import Struct

from proveout.ids import Digest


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
    wall_seconds: float
    verify_seconds: float
    setup_seconds: float
