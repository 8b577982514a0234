"""Runs whose worker has gone. They are never started again: they end, and a retry is a new run."""

import asyncio
from collections.abc import Collection

from proveout.events import RunFinished
from proveout.records import Records
from proveout.verdicts import Fault, FaultKind, Outcome

_LOST = Fault(FaultKind.LOST, "the process that ran it stopped, and its lease lapsed")


async def lapsed_leases(records: Records) -> set[str]:
    model = await records.feed.current()
    holders = {run.lease for run in model.runs_under_way() if run.lease and not run.finished} - {records.log.owner}
    return {holder for holder in holders if not await records.leases.held(holder)}


async def end_runs_of(holders: Collection[str], records: Records) -> None:
    if holders:
        for run in (await records.feed.current()).runs_under_way():
            if run.lease in holders and not run.finished:
                await records.log.append(RunFinished(run=run.run, outcome=Outcome.ERROR, fault=_LOST))


async def watch_leases(records: Records) -> None:
    """A lease must be missing twice in a row: when a laptop wakes, every lease has lapsed and every holder lives."""
    suspects: set[str] = set()
    while True:
        await asyncio.sleep(2 * records.leases.renewal_seconds)
        lapsed = await lapsed_leases(records)
        await end_runs_of(lapsed & suspects, records)
        suspects = lapsed
