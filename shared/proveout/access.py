"""What a scenario or a profile lets a run use: the user's secrets, and resources."""

from msgspec import Struct


class Secret(Struct, frozen=True, kw_only=True):
    """A reference. The sandbox gets a stand-in, which the gateway swaps for the value towards `hosts`."""

    from_env: str
    hosts: tuple[str, ...]


class Resource(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something that a run depends on. What `setup` leaves running lives until `teardown` has run."""

    name: str
    setup: str
    teardown: str | None = None
    exports: tuple[str, ...] = ()
    """Variables that the agent must get from it."""
    ports: tuple[int, ...] = ()
    """Beside those that it listens on after `setup`, and those that its variables name."""
