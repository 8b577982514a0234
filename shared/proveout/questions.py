"""What services ask each other over core NATS. None of it is history, and none of it is stored."""

from typing import Any

import msgspec
from msgspec import Struct
from nats.aio.client import Client
from nats.errors import NoRespondersError

from proveout.errors import ProveoutError
from proveout.ids import RunId

GATEWAY_PORT = 18642
"""Where the gateway answers on a sandbox's own loopback."""


class Reply(Struct, omit_defaults=True):
    value: Any = None
    error: str | None = None


async def ask[A](client: Client, subject: str, question: Struct, answer: type[A], *, seconds: float = 120) -> A:
    service = subject.split(".")[1]
    try:
        message = await client.request(subject, msgspec.json.encode(question), timeout=seconds)
    except (NoRespondersError, TimeoutError):
        raise ProveoutError(f"the {service} service did not answer") from None
    reply = msgspec.json.decode(message.data, type=Reply)
    if reply.error is not None:
        raise ProveoutError(reply.error)
    return msgspec.convert(reply.value, answer)


class OpenSession(Struct, frozen=True):
    run: RunId

    @staticmethod
    def subject(owner: str) -> str:
        return f"proveout.gateway.{owner}.open"


class Session(Struct, frozen=True, kw_only=True):
    """A run's place on one gateway instance."""

    instance: str
    host: str
    port: int
    password: str
    """The first line of each connection that the worker relays. The sandbox never sees it."""
    token: str
    """What the sandbox holds in place of a key."""


class CaptureHar(Struct, frozen=True):
    """End the agent's access to the model and log the turn's HAR."""

    run: RunId
    gate: str
    turn: int

    @staticmethod
    def subject(instance: str) -> str:
        return f"proveout.gateway.{instance}.capture"


class LendKey(Struct, frozen=True):
    key_env: str
    origin: str

    @staticmethod
    def subject(owner: str) -> str:
        return f"proveout.keys.{owner}.lend"
