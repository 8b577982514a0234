"""One module for each wire format. A module here is found by its presence, and provides `FORMAT`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from proveout.wire.calls import Call
from proveout.wire.har import Request
from proveout.wire.payloads import Json


@dataclass
class SocketCall:
    """The messages of a WebSocket that belong to one call, each with its time."""

    request: Json
    sent_at: float
    events: list[tuple[Json, float]] = field(default_factory=list)
    ended: bool = False


class SocketSorter(Protocol):
    """Sorts one connection's messages into calls, as they pass."""

    calls: list[SocketCall]

    def add(self, message: Json, time: float, *, from_client: bool) -> SocketCall | None:
        """The call that the message starts or belongs to, if any."""


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Request], bool]
    """Whether a request is for a model's answer, in this format."""
    read_request: Callable[[Call, Json, str], None]
    """Takes the body and the URL's path."""
    read_answer: Callable[[Call, Iterable[Json]], None]
    is_output: Callable[[Json], bool]
    """Whether a piece of the answer holds something that the model generated."""
    new_sorter: Callable[[], SocketSorter] | None = None
