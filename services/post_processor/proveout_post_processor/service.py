"""Takes up each run as it ends."""

from proveout.events import RunFinished, RunRejudged
from proveout.ids import RunId
from proveout.records import Records
from proveout.service import Service
from proveout_post_processor.attribution import attribute
from proveout_post_processor.processing import process_run, publish


class PostProcessor:
    def __init__(self, service: Service, records: Records) -> None:
        self._records = records
        service.on(RunFinished, self._on_run_finished, any_owner=True)
        service.on(RunRejudged, self._on_run_rejudged)
        self._rejudged: set[RunId] = set()

    async def _on_run_finished(self, event: RunFinished, position: int) -> None:
        owner = self._records.log.owner
        if event.owner != owner:
            # Another command may end a run of ours, and we must not depend on it to live long enough to go on.
            queued = (await self._records.feed.run(event.run, position)).queued
            if queued and queued.owner != owner:
                return
        await process_run(event.run, position, self._records)

    async def _on_run_rejudged(self, event: RunRejudged, position: int) -> None:
        run = (await self._records.feed.run(event.run, position)).under(event.ordinal)
        attributed = await self._records.log.append(attribute(run))
        self._rejudged.add(run.id)
        if (
            run.judging.requested
            and run.judging.requested.counts
            and run.judging.requested.batch == len(self._rejudged)
        ):
            await publish(run.key.submission, attributed.position, self._records, revised=True)
