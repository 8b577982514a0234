"""Attributes a finished run, and publishes the report when its submission has no run left open."""

from proveout.events import ReportPublished
from proveout.ids import RunId, RunKey
from proveout.records import Records
from proveout_post_processor.attribution import attribute
from proveout_post_processor.report import build_report


async def process_run(run: RunId, finished_at: int, records: Records) -> None:
    attributed = await records.log.append(attribute(await records.feed.run(run, finished_at)))
    await records.feed.reach(attributed.position)
    submission_id = RunKey.of(run).submission
    if not records.feed.has_open_runs(submission_id):
        accepted = await records.accepted(submission_id)
        submission = (await records.feed.at(attributed.position)).submission(accepted)
        report = await records.blobs.put(build_report(submission).to_json())
        await records.log.append(
            ReportPublished(submission=submission_id, attempts=len(submission.runs), report=report)
        )


async def process_leftovers(records: Records) -> None:
    """Runs that ended while no post-processor of theirs was alive."""
    for run in (await records.feed.current()).runs_under_way():
        if run.finished:
            await process_run(run.run, records.feed.position, records)
