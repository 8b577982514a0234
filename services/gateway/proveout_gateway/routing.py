"""From a host's name to the place that the gateway connects to, or a refusal."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from proveout.errors import InputError
from proveout.hosts import Address, HostPattern
from proveout_gateway.policy import ALLOW_SETTING, NetworkPolicy, literal_address

type Resolver = Callable[[str, int], Awaitable[list[Address]]]


class RefusedError(Exception):
    """The request goes nowhere, and the message says why."""

    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class CompanyProxy:
    scheme: str
    host: str
    port: int
    authorization: str | None


@dataclass(frozen=True)
class Route:
    address: str | None = None
    """The one that was checked. Looking the name up again could give another."""
    proxy: CompanyProxy | None = None


async def look_up(host: str, port: int) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [ip_address(info[4][0]) for info in found]


def check_trusted_certificates(environment: Mapping[str, str]) -> None:
    if bundle := environment.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=bundle)
        except OSError as error:
            reason = "it holds no certificate in PEM" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"SSL_CERT_FILE: cannot use {bundle}: {reason}.") from None


class Router:
    def __init__(self, environment: Mapping[str, str], resolve: Resolver = look_up) -> None:
        def setting(name: str) -> str:
            return environment.get(name.lower()) or environment.get(name) or ""

        self._resolve = resolve
        self._proxies = {scheme: _proxy(name, setting(name)) for scheme, name in _PROXY_SETTINGS.items()}
        self._no_proxy = setting("NO_PROXY")

    def trusted(self, scheme: str, host: str, port: int) -> Route:
        """To a host that the profile itself names."""
        return Route(proxy=self._proxy_for(scheme, host, port))

    async def checked(self, policy: NetworkPolicy, scheme: str, host: str, port: int) -> Route:
        place = f"{host[:253]}:{port}"
        if not policy.may_look_up(host, port):
            raise RefusedError(f"{place}: the scenario's 'network' does not allow it")
        proxy = self._proxy_for(scheme, host, port)
        if proxy and policy.names(host, port):
            return Route(proxy=proxy)
        literal = literal_address(host)
        addresses = [literal] if literal else await self._resolve(host, port)
        allowed = [address for address in addresses if policy.allows(host, port, address)]
        if addresses and (not allowed or (proxy and allowed != addresses)):
            raise RefusedError(f"{place}: its address is not public. Name it in 'network', or in {ALLOW_SETTING}")
        if proxy:
            return Route(proxy=proxy)  # Behind a proxy, outside names often do not resolve here at all.
        if not allowed:
            raise RefusedError(f"{place}: no such host", status=502)
        return Route(address=str(min(allowed, key=lambda address: address.version)))

    def _proxy_for(self, scheme: str, host: str, port: int) -> CompanyProxy | None:
        proxy, address = self._proxies[scheme], literal_address(host)
        if proxy is None or host == "localhost" or (address and address.is_loopback):
            return None
        if proxy_bypass_environment(f"{host}:{port}", {"no": self._no_proxy}):
            return None
        ranges = (entry.strip() for entry in self._no_proxy.split(",") if "/" in entry)
        return None if address and any(_in_range(entry, address, port) for entry in ranges) else proxy


_PROXY_SETTINGS = {"http": "HTTP_PROXY", "https": "HTTPS_PROXY"}


def _in_range(entry: str, address: Address, port: int) -> bool:
    try:
        return HostPattern.parse(entry).contains(address, port)
    except ValueError:
        return False


def _proxy(name: str, url: str) -> CompanyProxy | None:
    if not url:
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        if parts.scheme not in _PROXY_SETTINGS or not parts.hostname:
            raise ValueError
    except (ValueError, KeyError):
        raise InputError(f"{name} should be an http:// or https:// URL.") from None
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None
    return CompanyProxy(
        parts.scheme, parts.hostname, port, login and f"Basic {base64.b64encode(login.encode()).decode()}"
    )
