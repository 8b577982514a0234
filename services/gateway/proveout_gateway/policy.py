"""Which hosts a sandbox may reach."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

from proveout.errors import InputError
from proveout.hosts import PUBLIC, Address, HostPattern

ALLOW_SETTING = "PROVEOUT_ALLOW_HOSTS"
# Each of these carries an IPv4 address in its last 32 bits.
_WRAPPING = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "::/96")))
# Not public, though some Python versions say that they are. The last is Azure's address for its own host.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "64:ff9b:1::/48", "2002::/16", "fec0::/10", "168.63.129.16/32")))


def unwrap(address: Address) -> Address:
    if isinstance(address, IPv6Address) and int(address) > 1 and any(address in network for network in _WRAPPING):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address


def is_public(address: Address) -> bool:
    address = unwrap(address)
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)


def literal_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def parse_allowed_hosts(setting: str) -> tuple[HostPattern, ...]:
    try:
        return tuple(map(HostPattern.parse, setting.replace(",", " ").split()))
    except ValueError as error:
        raise InputError(f"{ALLOW_SETTING}: {error}.") from None


@dataclass(frozen=True)
class NetworkPolicy:
    public: bool
    named: tuple[HostPattern, ...]

    @classmethod
    def of(cls, network: Sequence[str], counted_as_public: Iterable[HostPattern]) -> Self:
        named = [HostPattern.parse(host) for host in network if host != PUBLIC]
        return cls(PUBLIC in network, (*named, *(counted_as_public if PUBLIC in network else ())))

    def may_look_up(self, host: str, port: int) -> bool:
        """Asked before any DNS query, since the query itself would carry the agent's text out."""
        address = literal_address(host)
        return self.public or self.names(host, port) or (address is not None and self.allows(host, port, address))

    def names(self, host: str, port: int) -> bool:
        return any(pattern.names(host, port) for pattern in self.named)

    def allows(self, host: str, port: int, address: Address) -> bool:
        in_range = any(pattern.contains(unwrap(address), port) for pattern in self.named)
        return in_range or self.names(host, port) or (self.public and is_public(address))
