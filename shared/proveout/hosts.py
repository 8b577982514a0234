"""Host patterns, as written in `network` and PROVEOUT_ALLOW_HOSTS."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Self

type Address = IPv4Address | IPv6Address

PUBLIC = "public"
_NAME = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_WITH_PORT = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::(?P<port>[0-9]{1,5}))?")


def canonical_host(host: str) -> str:
    return host.lower().removesuffix(".")


@dataclass(frozen=True)
class HostPattern:
    """A name, `*.suffix`, an address or a CIDR range, with or without a port."""

    host: str | IPv4Network | IPv6Network
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = _WITH_PORT.fullmatch(text)
        host = canonical_host((parts["bracketed"] or parts["plain"]) if parts else text)
        port = int(parts["port"]) if parts and parts["port"] else None
        if port is None or 0 < port < 65536:
            try:
                return cls(ip_network(host, strict=False), port)
            except ValueError:
                if _NAME.fullmatch(host):
                    return cls(host, port)
        raise ValueError(f"'{text}' is not a host. Write example.com, *.example.com, example.com:8443 or 10.0.0.0/8")

    def covers_port(self, port: int) -> bool:
        return self.port in (None, port)

    def names(self, host: str, port: int) -> bool:
        if not isinstance(self.host, str) or not self.covers_port(port):
            return False
        host = canonical_host(host)
        return host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host

    def contains(self, address: Address, port: int) -> bool:
        return not isinstance(self.host, str) and self.covers_port(port) and address in self.host
