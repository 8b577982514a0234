"""A sandbox holds a stand-in for each secret, and the real value goes only to the hosts named for it."""

import base64
import binascii
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from proveout.access import Secret
from proveout.hosts import HostPattern
from proveout.redaction import Replacer
from proveout_gateway.policy import literal_address

if TYPE_CHECKING:
    from mitmproxy import http


@dataclass(frozen=True)
class SwappedSecret:
    stand_in: str
    """As long as the value, so that it can take the value's place in an answer that is being streamed."""
    value: str = field(repr=False)
    hosts: tuple[HostPattern, ...]

    @classmethod
    def of(cls, name: str, secret: Secret, value: str) -> Self:
        # The same in every run, so that a replayed session matches its recording.
        filler = hashlib.shake_128(name.encode()).hexdigest(len(value))
        stand_in = f"standin{filler}" if len(value) >= 16 else f"s{filler}"
        return cls(stand_in[: len(value)], value, tuple(map(HostPattern.parse, secret.hosts)))

    def goes_to(self, host: str, port: int, *, encrypted: bool) -> bool:
        """Unencrypted only where the port is named or the host is this machine: the agent picks the scheme."""
        address = literal_address(host)
        local = host == "localhost" or (address is not None and address.is_loopback)
        return any(
            (pattern.names(host, port) or (address is not None and pattern.contains(address, port)))
            and (encrypted or local or pattern.port is not None)
            for pattern in self.hosts
        )


def swapping_in(secrets: Iterable[SwappedSecret]) -> Replacer:
    return Replacer({secret.stand_in.encode(): secret.value.encode() for secret in secrets})


def swap_into(request: "http.Request", secrets: list[SwappedSecret]) -> None:
    """In headers, the URL and an uncompressed body, each in the spelling that the place calls for."""
    plain = swapping_in(secrets)
    in_url = Replacer({s.stand_in.encode(): quote(s.value, safe="").encode() for s in secrets})
    in_json = Replacer({s.stand_in.encode(): json.dumps(s.value)[1:-1].encode() for s in secrets})
    request.headers.fields = tuple((name, _in_header(value, plain)) for name, value in request.headers.fields)
    request.data.path = in_url.whole(request.data.path)
    # So that an answer which repeats the secret can be cleaned as it streams.
    request.headers["accept-encoding"] = "identity"
    if request.raw_content and "content-encoding" not in request.headers:
        kind = request.headers.get("content-type", "")
        swap = in_json if "json" in kind else in_url if "x-www-form-urlencoded" in kind else plain
        request.content = swap.whole(request.raw_content)


def _in_header(value: bytes, swap: Replacer) -> bytes:
    if value[:6].lower() != b"basic ":
        return swap.whole(value)
    try:
        return value[:6] + base64.b64encode(swap.whole(base64.b64decode(value[6:], validate=True)))
    except binascii.Error:
        return swap.whole(value)
