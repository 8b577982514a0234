"""One module for each wire format. A module here is found by its presence, and provides `FORMAT`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from proveout.wire.calls import Call
from proveout.wire.har import Request
from proveout.wire.payloads import Json


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Request], bool]
    """Whether a request asks a model to generate, in this format."""
    read_request: Callable[[Call, Json], None]
    read_answer: Callable[[Call, Iterable[Json]], None]
