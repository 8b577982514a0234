"""The address guard, as pure functions: nothing here opens a connection or looks up a name."""

from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.access import Secret
from proveout.profile import ProviderKind, origin_of
from proveout_gateway.model_route import provider_url
from proveout_gateway.policy import NetworkPolicy, is_public, parse_allowed_hosts
from proveout_gateway.routing import RefusedError, Router
from proveout_gateway.secret_swap import SwappedSecret

ZONE = {"open.example": ["8.8.8.8"], "inner.example": ["10.0.0.5"], "both.example": ["127.0.0.1", "8.8.4.4"]}


async def decide(network, host, port=443, allowed="", environment=None):
    looked_up = []

    async def resolve(name, _):
        looked_up.append(name)
        return [ip_address(address) for address in ZONE.get(name, [])]

    policy = NetworkPolicy.of(network, parse_allowed_hosts(allowed))
    try:
        route = await Router(environment or {}, resolve).checked(policy, "https", host, port)
    except RefusedError:
        return "refused" if looked_up or host[0].isdigit() else "refused unasked"
    return route.address or f"via {route.proxy.host}"


@pytest.mark.parametrize(
    ("network", "host", "allowed", "expected"),
    [
        (["public"], "open.example", "", "8.8.8.8"),
        (["public"], "inner.example", "", "refused"),
        (["public"], "both.example", "", "8.8.4.4"),
        (["public"], "169.254.169.254", "", "refused"),
        (["public"], "inner.example", "inner.example", "10.0.0.5"),
        (["public"], "inner.example", "a.example, 10.0.0.0/8", "10.0.0.5"),
        ([], "open.example", "open.example", "refused unasked"),
        (["inner.example"], "inner.example", "", "10.0.0.5"),
        (["inner.example"], "open.example", "", "refused unasked"),
        (["inner.example:80"], "inner.example", "", "refused unasked"),
        (["*.example"], "open.example", "", "8.8.8.8"),
        (["*.n.example"], "open.example", "", "refused unasked"),
        (["public", "inner.example"], "inner.example", "", "10.0.0.5"),
    ],
)
async def test_the_policy_goes_by_name_and_by_address(network, host, allowed, expected):
    assert await decide(network, host, allowed=allowed) == expected


async def test_a_company_proxy_does_not_open_private_hosts():
    environment = {"HTTPS_PROXY": "proxy.example:3128", "no_proxy": "open.example"}
    results = [await decide(["public"], host, environment=environment) for host in ("far.example", *ZONE)]
    assert results == ["via proxy.example", "8.8.8.8", "refused", "refused"]


private = st.one_of(
    [
        st.ip_addresses(network=net)
        for net in ("127.0.0.0/8", "10.0.0.0/8", "169.254.0.0/16", "100.64.0.0/10", "0.0.0.0/8")
    ]
)


@given(private, st.sampled_from(["::ffff:0:0", "64:ff9b::", "::"]))
def test_a_private_address_stays_private_however_it_is_wrapped(address, prefix):
    assert not is_public(address)
    assert not is_public(IPv6Address(int(IPv6Address(prefix)) + int(address)))


@pytest.mark.parametrize(
    ("kind", "base", "path", "expected"),
    [
        ("openai", "https://a/api/v4", "/v1/chat/completions", "https://a/api/v4/chat/completions"),
        ("anthropic", "https://a", "/v1/messages?beta=true", "https://a/v1/messages?beta=true"),
        ("anthropic", "https://a/v1", "/v1/messages", "https://a/v1/messages"),
        ("gemini", "https://a", "/v1/chat/completions", "https://a/v1beta/openai/chat/completions"),
    ],
)
def test_a_model_call_goes_under_the_providers_base_url(kind, base, path, expected):
    assert provider_url(ProviderKind(kind), base, path) == expected


@pytest.mark.parametrize(
    ("pattern", "host", "port", "encrypted", "goes"),
    [
        ("a.example", "a.example", 443, True, True),
        ("a.example", "a.example", 80, False, False),
        ("a.example:8080", "a.example", 8080, False, True),
        ("a.example", "a.example.evil.example", 443, True, False),
        ("*.a.example", "evila.example", 443, True, False),
    ],
)
def test_a_secret_goes_only_to_its_hosts_and_not_in_the_clear(pattern, host, port, encrypted, goes):
    secret = SwappedSecret.of("NAME", Secret(from_env="X", hosts=(pattern,)), "value-of-the-secret")
    assert secret.goes_to(host, port, encrypted=encrypted) == goes


def test_an_origin_can_be_read_back_as_a_url():
    assert [origin_of(url) for url in ("http://[::1]:8000/v1", "https://A.example/v1")] == [
        "http://[::1]:8000",
        "https://a.example:443",
    ]
