"""A submission's report: a pure function of its events, so that replaying the log gives the same bytes."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from proveout.events import ProfileRef, ReplayDiffered, SubmissionAccepted
from proveout.folds import Run, Submission, counted_attempt
from proveout.verdicts import FIRST_GATE, Cause, Flag, Outcome, Verdict
from proveout.wire.calls import CallSummary, total_cost_usd, total_usage, unpriced_models


class UsageReport(Struct, kw_only=True):
    calls: int
    input_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    cost_usd: float | None


class Summary(Struct, kw_only=True):
    passed: int
    failed: int
    error: int
    cancelled: int
    pending: int
    score: float | None
    capability_score: float | None
    causes: dict[Cause, int]

    @property
    def planned(self) -> int:
        return self.passed + self.failed + self.error + self.cancelled + self.pending


class Difference(Struct, kw_only=True):
    call: int
    tool: str | None
    arguments: str
    recorded: str
    replayed: str


class ReplayReport(Struct, kw_only=True):
    source: str
    first_difference: Difference | None


class Spend(Struct, kw_only=True):
    """Over every attempt, counted or not."""

    cost_usd: float | None
    max_usd: float | None
    overshoot_usd: float | None


class RunReport(Struct, kw_only=True):
    id: str
    request: str
    attempt: int
    scenario: str
    profile: str
    outcome: Outcome | None
    cause: Cause | None
    evidence: str | None
    flags: list[Flag]
    turns: int
    gates: dict[str, Verdict]
    criteria: dict[str, Verdict]
    usage: UsageReport
    tool_calls: int
    agent_seconds: float | None
    scripted: bool
    replay: ReplayReport | None
    counted: bool
    """Whether this is the attempt by which its request counts."""
    notes: list[str]


class Report(Struct, kw_only=True):
    submission: str
    name: str | None
    scripted: bool
    replayed: bool
    planned: int
    spend: Spend
    summary: Summary
    by_profile: dict[str, dict[str, Summary]]
    axes: dict[str, object]
    runs: list[RunReport]

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


def build_report(submission: Submission) -> Report:
    accepted = submission.accepted
    counted = {counted_attempt(attempts).id for attempts in submission.attempts().values()}
    runs = [report_run(run, accepted, counted=run.id in counted) for run in submission.runs]
    cap = submission.max_usd
    return Report(
        submission=submission.id,
        name=accepted.name,
        scripted=any(run.scripted for run in runs),
        replayed=accepted.replay is not None,
        planned=accepted.planned,
        spend=Spend(
            cost_usd=total_cost_usd(call for run in submission.runs for call in run.calls),
            max_usd=cap,
            overshoot_usd=None if cap is None else round(max(submission.spent_usd - cap, 0.0), 10),
        ),
        summary=summarise(runs),
        by_profile={
            profile.label: {"summary": summarise([run for run in runs if run.profile == profile.label])}
            for profile in accepted.profiles
        },
        axes={},
        runs=runs,
    )


def summarise(runs: Sequence[RunReport]) -> Summary:
    counted = [run for run in runs if run.counted]
    outcomes = Counter(run.outcome for run in counted)
    causes = Counter(run.cause for run in counted)
    passed, failed = outcomes[Outcome.PASSED], outcomes[Outcome.FAILED]
    return Summary(
        passed=passed,
        failed=failed,
        error=outcomes[Outcome.ERROR],
        cancelled=outcomes[Outcome.CANCELLED],
        pending=outcomes[None],
        score=_share(passed, len(counted)),
        capability_score=_share(passed, passed + failed),
        causes={cause: causes[cause] for cause in Cause if causes[cause]},
    )


def report_run(run: Run, accepted: SubmissionAccepted, *, counted: bool) -> RunReport:
    calls, attribution, key = run.calls, run.attribution, run.key
    scenario, profile = accepted.request(key.request)
    difference = msgspec.convert(run.difference, Difference, from_attributes=True) if run.difference else None
    gaps = _gaps_in_usage(run, calls, profile)
    return RunReport(
        id=run.id,
        request=key.request_id,
        attempt=key.attempt,
        scenario=scenario.id,
        profile=profile.label,
        outcome=run.outcome,
        cause=attribution.cause if attribution else None,
        evidence=(attribution and attribution.evidence) or (run.finished and run.finished.cancelled_because) or None,
        # Calls can be recorded after the attribution, so this one flag is not part of it.
        flags=[*(attribution.flags if attribution else ()), *([Flag.USAGE_INCOMPLETE] if gaps else [])],
        turns=len(run.turns),
        gates=_gates(run),
        criteria={},
        usage=report_usage(calls),
        tool_calls=sum(len(call.tool_calls) for call in calls),
        agent_seconds=round(sum(turn.agent.seconds for turn in run.turns), 3) if run.turns else None,
        scripted=profile.scripted or any(call.scripted for call in calls),
        replay=ReplayReport(source=accepted.replay.source, first_difference=difference) if accepted.replay else None,
        counted=counted,
        notes=[*_notes(run), *(f"usage is incomplete: {gap}" for gap in gaps)],
    )


def report_usage(calls: Sequence[CallSummary]) -> UsageReport:
    usage = total_usage([call.usage for call in calls])
    return UsageReport(
        calls=len(calls),
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        cost_usd=total_cost_usd(calls),
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def _gates(run: Run) -> dict[str, Verdict]:
    if run.outcome is None:
        return {}
    verdicts = {Outcome.PASSED: Verdict.PASSED, Outcome.FAILED: Verdict.FAILED, Outcome.ERROR: Verdict.ERROR}
    return {FIRST_GATE: verdicts.get(run.outcome, Verdict.SKIPPED)}


def _gaps_in_usage(run: Run, calls: Sequence[CallSummary], profile: ProfileRef) -> list[str]:
    gaps = list(dict.fromkeys(call.incomplete for call in calls if call.incomplete))
    if run.lost and not run.hars and (calls or profile.model):
        gaps.append("a call may have been under way when the run was lost")
    return gaps


def _notes(run: Run) -> list[str]:
    notes = [_difference_note(run.difference)] if run.difference else []
    notes += dict.fromkeys(note for turn in run.turns for note in turn.notes)
    if unpriced := unpriced_models(call for call in run.calls if not call.scripted):
        notes.append(f"the cost is unknown: there is no price for {', '.join(unpriced)}")
    if left_out := run.turns and run.turns[-1].left_out:
        notes.append(f"left out of the verified copy: {', '.join(left_out)}")
    refusals = dict.fromkeys(exchange.refused for exchange in run.exchanges if exchange.refused)
    return [*notes, *(f"the gateway refused {refusal}" for refusal in list(refusals)[:10])]


def _difference_note(found: ReplayDiffered) -> str:
    if found.tool is None:
        return f"the replay first differs at call {found.call}: recorded {found.recorded}, now {found.replayed}"
    return (
        f"the replay first differs in the result of {found.tool} {found.arguments}: "
        f"recorded '{found.recorded}', now '{found.replayed}'"
    )
