"""Claims queued runs, and stops each one as soon as it has an ending."""

import asyncio
from functools import lru_cache

from proveout.events import RunFinished, RunQueued, RunStarted, TurnJudged
from proveout.ids import Digest, RunId
from proveout.records import Records
from proveout.service import Service
from proveout_worker.agents.install import Installer
from proveout_worker.attempt import Attempt
from proveout_worker.sandbox.interface import Backend


class Worker:
    def __init__(self, service: Service, records: Records, backend: Backend, installer: Installer, slots: int) -> None:
        """The host holds the lease of `records.log.owner`, on which these runs stand."""
        self._records = records
        self._backend = backend
        self._installer = installer
        self._running: dict[RunId, asyncio.Task[RunFinished]] = {}
        self._judged: dict[RunId, asyncio.Queue[TurnJudged]] = {}
        self._private_paths = lru_cache(maxsize=16)(self._read_private_paths)
        service.work_on(RunQueued, self._on_run_queued, slots=slots)
        records.feed.listen(TurnJudged, self._on_turn_judged)
        records.feed.listen(RunFinished, self._on_run_finished)

    async def _on_run_queued(self, event: RunQueued, position: int) -> None:
        records, run = self._records, event.run
        order = await records.order(run)
        await records.feed.reach(position)
        if records.feed.has_ended(run):
            return
        claim = await records.log.append(RunStarted(run=run, lease=records.log.owner, backend=self._backend.name))
        if not claim.ours or records.feed.has_ended(run):
            return
        judged = self._judged[run] = asyncio.Queue()
        private = self._private_paths(order.submission.private_paths)
        work = asyncio.create_task(Attempt(order, records, self._backend, self._installer, private, judged).run())
        self._running[run] = work
        try:
            await asyncio.wait([work])
        finally:
            del self._running[run], self._judged[run]
            if work.cancel():
                await asyncio.wait([work])
        if not work.cancelled():
            await records.log.append(work.result())

    def _on_turn_judged(self, event: TurnJudged) -> None:
        if judged := self._judged.get(event.run):
            judged.put_nowait(event)

    def _on_run_finished(self, event: RunFinished) -> None:
        if work := self._running.get(event.run):
            work.cancel()

    def _read_private_paths(self, digest: Digest) -> frozenset[str]:
        return frozenset(self._records.blobs.read_value(digest, list[str]))
