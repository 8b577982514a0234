"""How a service listens: FastStream subscribers, set up so that no message is lost and no slow work repeats."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, cast

import msgspec
from faststream import AckPolicy
from faststream.message import StreamMessage
from faststream.nats import JStream, NatsRouter
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from proveout.errors import ProveoutError, describe
from proveout.events import SUBJECT_PREFIX, Event, decode_event
from proveout.log import STREAM
from proveout.questions import Reply
from proveout.records import Records

type Handler[E] = Callable[[E, int], Awaitable[None]]
"""Takes an event and its position in the log."""

_ACK_SECONDS = 60.0
_PULL_SECONDS = 30.0
_DELIVERIES = 4
_RETRY_SECONDS = 0.5
# Longer than any run: a worker whose slots are all busy asks its consumer for nothing.
_IDLE_CONSUMER_SECONDS = 30 * 24 * 3600.0


class Service:
    """`on_failure` hears of work that has failed for good, which the host must not wait for."""

    def __init__(self, name: str, records: Records, on_failure: Callable[[BaseException], None]) -> None:
        self.name = name
        self.router = NatsRouter()
        self._records = records
        self._on_failure = on_failure
        self._work: set[asyncio.Task[None]] = set()
        self._lifelong: list[asyncio.Task[None]] = []
        self._consumers: set[str] = set()
        self._finishing = False

    def on[E: Event](self, kind: type[E], handler: Handler[E], *, any_owner: bool = False) -> None:
        """Handle the owner's events of one type as they come, side by side."""

        async def receive(message: Msg) -> None:
            self.start(self._handle(message, handler, any_owner))

        subject, config = self._consumer(kind)
        self.router.subscriber(
            subject,
            queue=config.durable_name or "",
            stream=JStream(STREAM, declare=False),
            config=config,
            ack_policy=AckPolicy.MANUAL,
            decoder=_raw_message,
            no_reply=True,
        )(receive)

    def work_on[E: Event](self, kind: type[E], handler: Handler[E], *, slots: int) -> None:
        """Pull the owner's events of one type, one for each free slot.

        Not through FastStream, whose pull subscriber spins without ever yielding once the connection has closed.
        """
        subject, config = self._consumer(kind)
        config.filter_subject = subject
        jetstream = self._records.log.jetstream

        async def slot() -> None:
            queue = await jetstream.pull_subscribe_bind(config.durable_name, STREAM)
            while True:
                with suppress(TimeoutError):
                    (message,) = await queue.fetch(timeout=_PULL_SECONDS)
                    await asyncio.wait([self.start(self._handle(message, handler, any_owner=False))])

        async def open_slots() -> None:
            await jetstream.add_consumer(STREAM, config)
            for _ in range(slots):
                self.keep_running(slot())

        self.keep_running(open_slots())

    def answer[Q](self, subject: str, kind: type[Q], handler: Callable[[Q], Awaitable[object]]) -> None:
        """Answer `questions.ask`. Replicas that share the subject share the questions."""
        decoder = msgspec.json.Decoder(kind)

        async def respond(message: Msg) -> None:
            try:
                reply = Reply(value=await handler(decoder.decode(message.data)))
            except Exception as error:
                reply = Reply(error=describe(error))
            await self._records.log.client.publish(message.reply, msgspec.json.encode(reply))

        async def receive(message: Msg) -> None:
            self.start(respond(message))

        self.router.subscriber(subject, queue=self.name, decoder=_raw_message, no_reply=True)(receive)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Begin work that `finish` waits for."""
        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(self._done)
        return task

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        """Begin work that `finish` cancels."""
        self._lifelong.append(self.start(work))

    async def finish(self, *, abandon: bool = False) -> None:
        """Take no more events, and wait for the work in hand, or cancel it."""
        self._finishing = True
        for task in self._work if abandon else self._lifelong:
            task.cancel()
        while self._work:
            await asyncio.wait(self._work)

    async def forget_consumers(self) -> None:
        """For an owner that will not return. The server drops a killed one's when they have long been idle."""
        for name in self._consumers:
            with suppress(NotFoundError):
                await self._records.log.jetstream.delete_consumer(STREAM, name)

    def _done(self, task: asyncio.Task[None]) -> None:
        self._work.discard(task)
        # The host hears of a closed connection by itself, and has better advice to give.
        if not task.cancelled() and (error := task.exception()) and not self._records.log.client.is_closed:
            self._on_failure(ProveoutError(f"the {self.name} broke: {describe(error)}"))

    def _consumer(self, kind: type[Event]) -> tuple[str, api.ConsumerConfig]:
        """The subject and the settings of a consumer that starts where the log now ends."""
        durable = f"{self.name}-{kind.__name__}-{self._records.log.owner}"
        self._consumers.add(durable)
        return f"{SUBJECT_PREFIX}.*.{kind.__name__}.>", api.ConsumerConfig(
            durable_name=durable,
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=self._records.feed.position + 1,
            ack_wait=_ACK_SECONDS,
            max_deliver=_DELIVERIES,
            inactive_threshold=_IDLE_CONSUMER_SECONDS,
            mem_storage=True,
        )

    async def _handle[E: Event](self, message: Msg, handler: Handler[E], any_owner: bool) -> None:
        if self._finishing:
            return
        event = cast(E, decode_event(message.data))
        if any_owner or event.owner == self._records.log.owner:
            loop = asyncio.get_running_loop()
            timer: asyncio.TimerHandle

            def still_working() -> None:
                nonlocal timer
                self.start(message.in_progress())
                timer = loop.call_later(_ACK_SECONDS / 3, still_working)

            timer = loop.call_later(_ACK_SECONDS / 3, still_working)
            try:
                await handler(event, message.metadata.sequence.stream)
            except Exception:
                if message.metadata.num_delivered >= _DELIVERIES:
                    raise
                await message.nak(delay=_RETRY_SECONDS)
                return
            finally:
                timer.cancel()
        await message.ack()


async def _raw_message(message: StreamMessage[Msg]) -> Any:
    return message.raw_message
