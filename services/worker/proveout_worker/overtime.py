"""Letting an agent work past its deadline, with a copy of its sandbox kept from each budget on the way."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from proveout.blobs import BlobStore
from proveout.events import Execution
from proveout_worker.execution import Recording
from proveout_worker.sandbox.interface import Sandbox


@dataclass(frozen=True)
class Moment:
    multiplier: float
    sandbox: Sandbox
    agent: Execution
    """As if it had been stopped then."""
    crashes: tuple[str, ...]
    """The product's, until then."""
    at: datetime


@dataclass
class Overtime:
    sandbox: Sandbox
    blobs: BlobStore
    budget_seconds: float
    multipliers: Sequence[float]
    cleanup: AsyncExitStack
    begin: Callable[[], Awaitable[object]]
    find_crashes: Callable[[Execution], Awaitable[tuple[str, ...]]]
    moments: list[Moment] = field(default_factory=list)
    """The first is the deadline's. The agent's end is not among them."""

    @asynccontextmanager
    async def limit(self, seconds_left: float, recording: Recording) -> AsyncIterator[None]:
        freezing = asyncio.Lock()

        async def watch(deadline: asyncio.Timeout) -> None:
            try:
                await asyncio.sleep(seconds_left)
                await self.begin()
                for now, following in zip((1, *self.multipliers), self.multipliers, strict=False):
                    async with freezing:
                        await self._keep(now, recording)
                    await asyncio.sleep((following - now) * self.budget_seconds)
            finally:
                if not is_over:
                    deadline.reschedule(0)

        is_over = False
        async with asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch(deadline))
            try:
                yield
            finally:
                is_over = True
                # An answer that was already on its way must not leave half a copy.
                async with freezing:
                    watching.cancel()
                await asyncio.wait([watching])
                if not watching.cancelled():
                    watching.result()

    async def _keep(self, multiplier: float, recording: Recording) -> None:
        began, at = time.monotonic(), datetime.now(UTC)
        async with self.sandbox.frozen():
            agent = await recording.finish(self.blobs, None, timed_out=True)
            crashes = await self.find_crashes(agent)
            tree, _ = await self.sandbox.snapshot()
            copy = await self.sandbox.fork(tree, {}, lambda _: True)
        recording.discount(time.monotonic() - began)
        self.cleanup.push_async_callback(copy.stop)
        self.moments.append(Moment(multiplier, copy, agent, crashes, at))
