"""Waiting for the judge, and what its word means for the run."""

import asyncio
from dataclasses import dataclass, field

from proveout.events import RunFinished, TurnFinished, TurnJudged
from proveout.records import Order, Records
from proveout.verdicts import FaultKind, Verdict
from proveout_worker.conclusion import conclude
from proveout_worker.faults import CancelledByCapError, FaultError

_CHECKS_SECONDS = 600


@dataclass
class Hearing:
    order: Order
    records: Records
    judgements: asyncio.Queue[TurnJudged] = field(default_factory=asyncio.Queue)

    async def hear(self, turn: TurnFinished, sealed_at: int) -> tuple[TurnJudged, RunFinished]:
        """The judgement, and the ending that the run would have if it ended here."""
        scenario = self.order.scenario
        sessions = 1 + sum(criterion.check is None for criterion in scenario.criteria)
        seconds = _CHECKS_SECONDS + (sessions * scenario.judge.timeout_seconds if scenario.judge else 0)
        try:
            judgement = await asyncio.wait_for(self.judgements.get(), seconds)
        except TimeoutError:
            raise FaultError(FaultKind.INTERNAL, f"the judge did not rule within {seconds:g} s") from None
        if judgement.cancelled_because:
            raise CancelledByCapError(judgement.cancelled_because)
        passed = judgement.verdict is Verdict.PASSED
        calls = [] if passed else (await self.records.feed.run(turn.run, sealed_at)).as_judged(judgement.ordinal).calls
        return judgement, conclude(turn, judgement, calls)
