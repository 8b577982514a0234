"""Attributes a finished run, and publishes the report when its submission has no run left open."""

from proveout.events import ReportPublished
from proveout.ids import RunId, RunKey
from proveout.records import Records
from proveout_post_processor.attribution import attribute
from proveout_post_processor.report import build_report


async def process_run(run: RunId, finished_at: int, records: Records) -> None:
    attributed = await records.log.append(attribute((await records.feed.run(run, finished_at)).under(1)))
    await records.feed.reach(attributed.position)
    if not records.feed.has_open_runs(submission := RunKey.of(run).submission):
        await publish(submission, attributed.position, records, revised=False)


async def publish(submission_id: str, position: int, records: Records, *, revised: bool) -> None:
    accepted = await records.accepted(submission_id)
    submission = (await records.feed.at(position)).submission(accepted)
    report = await records.blobs.put(build_report(submission).to_json())
    await records.log.append(
        ReportPublished(submission=submission_id, attempts=len(submission.runs), report=report, revised=revised)
    )


async def process_leftovers(records: Records) -> None:
    """Runs that ended while no post-processor of theirs was alive."""
    for run in (await records.feed.current()).runs_under_way():
        if run.finished:
            await process_run(run.run, records.feed.position, records)
