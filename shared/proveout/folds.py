"""Runs and submissions, as pure folds over their events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from proveout.events import (
    AgentStopped,
    CheckExecuted,
    Event,
    ExchangeRecorded,
    HarCaptured,
    ReplayDiffered,
    RunAttributed,
    RunEvent,
    RunFinished,
    RunQueued,
    RunStarted,
    SetupFinished,
    SpendCapChanged,
    SubmissionAccepted,
    TurnFinished,
    TurnJudged,
)
from proveout.ids import RunId, RunKey
from proveout.verdicts import Fault, FaultKind, Outcome
from proveout.wire.calls import CallSummary, distinct_calls, spend_towards_cap


@dataclass
class Run:
    id: RunId
    queued: RunQueued | None = None
    started: RunStarted | None = None
    setup: SetupFinished | None = None
    turns: list[TurnFinished] = field(default_factory=list)
    exchanges: list[ExchangeRecorded] = field(default_factory=list)
    hars: list[HarCaptured] = field(default_factory=list)
    checks: list[CheckExecuted] = field(default_factory=list)
    stopped: AgentStopped | None = None
    difference: ReplayDiffered | None = None
    judgement: TurnJudged | None = None
    finished: RunFinished | None = None
    attribution: RunAttributed | None = None

    @classmethod
    def of(cls, run_id: RunId, events: Iterable[Event]) -> Self:
        run = cls(run_id)
        for event in events:
            run.apply(event)
        return run

    def apply(self, event: Event) -> None:
        match event:
            case ExchangeRecorded():
                self.exchanges.append(event)
            case HarCaptured():
                self.hars.append(event)
            case ReplayDiffered():
                self.difference = event
            case AgentStopped():
                self.stopped = event
            case RunAttributed():
                self.attribution = event
            case _ if self.finished:
                pass  # A worker that has not yet heard of the ending still costs money, but changes no result.
            case RunQueued():
                self.queued = event
            case RunStarted():
                self.started = event
            case SetupFinished():
                self.setup = event
            case TurnFinished():
                self.turns.append(event)
            case CheckExecuted():
                self.checks.append(event)
            case TurnJudged():
                self.judgement = event
            case RunFinished():
                self.finished = event

    @property
    def key(self) -> RunKey:
        return RunKey.of(self.id)

    @property
    def outcome(self) -> Outcome | None:
        return self.finished.outcome if self.finished else None

    @property
    def fault(self) -> Fault | None:
        return self.finished.fault if self.finished else None

    @property
    def tampered(self) -> bool:
        return self.fault is not None and self.fault.kind is FaultKind.TAMPERING

    @property
    def lost(self) -> bool:
        return self.fault is not None and self.fault.kind is FaultKind.LOST

    @property
    def decides_request(self) -> bool:
        """Whether no later attempt can change how this run's request counts."""
        return self.outcome in (Outcome.PASSED, Outcome.FAILED) or self.tampered

    @property
    def last_checks(self) -> list[CheckExecuted]:
        return [check for check in self.checks if check.turn == self.turns[-1].turn]

    @property
    def calls(self) -> list[CallSummary]:
        """In the order in which they were made."""
        exchanges = sorted(self.exchanges, key=lambda exchange: exchange.number)
        return distinct_calls([call for exchange in exchanges for call in exchange.calls])


@dataclass
class Submission:
    accepted: SubmissionAccepted
    runs: list[Run]
    """Every attempt, oldest first. A request's first attempt is here from the moment of acceptance."""
    max_usd: float | None

    @classmethod
    def of(cls, accepted: SubmissionAccepted, events: Iterable[Event]) -> Self:
        first_attempts = (RunKey(accepted.submission, number, 1).run for number in range(1, accepted.planned + 1))
        runs = {run_id: Run(run_id) for run_id in first_attempts}
        max_usd = accepted.max_usd
        for event in events:
            if isinstance(event, SpendCapChanged):
                max_usd = event.max_usd
            elif isinstance(event, RunEvent):
                if event.run not in runs:
                    runs[event.run] = Run(event.run)
                runs[event.run].apply(event)
        return cls(accepted, list(runs.values()), max_usd)

    @property
    def id(self) -> str:
        return self.accepted.submission

    @property
    def spent_usd(self) -> float:
        return sum(spend_towards_cap(run.calls) for run in self.runs)

    def attempts(self) -> dict[int, list[Run]]:
        """By request number."""
        by_request: dict[int, list[Run]] = {}
        for run in self.runs:
            by_request.setdefault(run.key.request, []).append(run)
        return by_request


def counted_attempt(attempts: list[Run]) -> Run:
    """The attempt by which a request counts, so that retrying mends errors and cannot raise a score."""
    return next((run for run in attempts if run.decides_request), attempts[-1])
