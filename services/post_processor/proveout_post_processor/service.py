"""Takes up each run as it ends."""

from proveout.events import RunFinished
from proveout.records import Records
from proveout.service import Service
from proveout_post_processor.processing import process_run


class PostProcessor:
    def __init__(self, service: Service, records: Records) -> None:
        self._records = records
        service.on(RunFinished, self._on_run_finished, any_owner=True)

    async def _on_run_finished(self, event: RunFinished, position: int) -> None:
        owner = self._records.log.owner
        if event.owner != owner:
            # Another command may end a run of ours, and we must not depend on it to live long enough to go on.
            queued = (await self._records.feed.run(event.run, position)).queued
            if queued and queued.owner != owner:
                return
        await process_run(event.run, position, self._records)
