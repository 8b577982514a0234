"""What a scenario or a profile lets a run use of the user's own: secrets and ports."""

from msgspec import Struct


class Secret(Struct, frozen=True, kw_only=True):
    """A reference. The sandbox gets a stand-in, which the gateway swaps for the value towards `hosts`."""

    from_env: str
    hosts: tuple[str, ...]
