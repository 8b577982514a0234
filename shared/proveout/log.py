"""The append-only log: one JetStream stream that takes each subject once."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self, cast

from msgspec.structs import replace
from nats.aio.client import Client
from nats.js.api import DiscardPolicy, StreamConfig
from nats.js.errors import APIError, NotFoundError

from proveout.errors import ProveoutError
from proveout.events import SUBJECT_PREFIX, Event, decode_event, encode_event
from proveout.redaction import Redactor

STREAM = "PROVEOUT"
WAIT_SECONDS = 60.0
_MINIMUM_SERVER = (2, 9)
_ALREADY_THERE = 10071
_HEADER_BYTES = 1024


@dataclass(frozen=True, slots=True)
class Appended[E: Event]:
    event: E
    """As it stands in the log, whoever wrote it."""
    position: int
    ours: bool


class EventLog:
    def __init__(self, client: Client, redactor: Redactor, *, actor: str, owner: str) -> None:
        self.client = client
        self._redactor = redactor
        self.jetstream = client.jetstream(timeout=WAIT_SECONDS)
        self.actor = actor
        self.owner = owner

    @classmethod
    async def open(cls, client: Client, redactor: Redactor, *, actor: str, owner: str) -> Self:
        """The one place that creates the stream. An existing stream's settings are never touched."""
        server = client.connected_server_version
        if (server.major, server.minor) < _MINIMUM_SERVER:
            raise ProveoutError(f"nats-server {server.major}.{server.minor} is too old. Install 2.9 or later.")
        log = cls(client, redactor, actor=actor, owner=owner)
        try:
            await log.end()
        except NotFoundError:
            await log.jetstream.add_stream(
                StreamConfig(
                    name=STREAM,
                    subjects=[f"{SUBJECT_PREFIX}.>"],
                    discard=DiscardPolicy.NEW,
                    deny_delete=True,
                    deny_purge=True,
                )
            )
        return log

    async def append[E: Event](self, event: E) -> Appended[E]:
        """Store the fact unless its key is taken. Either way, go on from what is returned."""
        event = replace(event, id=os.urandom(12).hex(), at=datetime.now(UTC), actor=self.actor, owner=self.owner)
        body = encode_event(event)
        if self._redactor.whole(body) != body:
            body = encode_event(event := self._redactor.value(event))
        # nats-py leaves headers out of its own check, and the server answers an oversized message by hanging up.
        if len(body) > self.client.max_payload - _HEADER_BYTES:
            raise ProveoutError(f"a {type(event).__name__} event of {len(body):,} bytes is too large for the log")
        subject = event.subject
        try:
            ack = await self.jetstream.publish(subject, body, headers={"Nats-Expected-Last-Subject-Sequence": "0"})
        except APIError as error:
            if error.err_code != _ALREADY_THERE:
                raise ProveoutError(f"the log refused an event: {error.description}") from error
            message = await self.jetstream.get_msg(STREAM, subject=subject)
            stored = cast(E, decode_event(message.data or b""))
            return Appended(stored, message.seq or 0, ours=stored.id == event.id)
        return Appended(event, ack.seq, ours=True)

    async def end(self) -> int:
        """The position of the newest event, or 0."""
        return (await self.jetstream.stream_info(STREAM)).state.last_seq

    async def read(self, position: int) -> bytes | None:
        try:
            return (await self.jetstream.get_msg(STREAM, seq=position)).data
        except NotFoundError:
            return None
