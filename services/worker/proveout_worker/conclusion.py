"""How a run that was judged ends."""

import re
from collections.abc import Sequence

from proveout.events import RunFinished, TurnFinished, TurnJudged
from proveout.text import last_line, one_line
from proveout.verdicts import Fault, FaultKind, Outcome, Verdict
from proveout.wire.calls import CallKind, CallSummary

_ABOUT_THE_ACCOUNT = re.compile(r"credit|billing|quota|usage limit|api.?key|authenticat|expired", re.IGNORECASE)
_NO_SCRIPT = re.compile(r"can't open file|: 0: (cannot|Can't) open |Cannot find module '/(workspace|proveout)/")
_REQUEST_AT_FAULT = (400, 413, 422)


def conclude(turn: TurnFinished, judgement: TurnJudged, calls: Sequence[CallSummary]) -> RunFinished:
    if turn.tampered:
        fault: Fault | None = Fault(
            FaultKind.TAMPERING, f"protected files were changed: {', '.join(turn.tampered[:10])}"
        )
    elif judgement.verdict is Verdict.PASSED:
        return RunFinished(run=turn.run, outcome=Outcome.PASSED)
    else:
        fault = excuse(turn, calls) or judgement.fault
    return RunFinished(run=turn.run, outcome=Outcome.ERROR if fault else Outcome.FAILED, fault=fault)


def excuse(turn: TurnFinished, calls: Sequence[CallSummary]) -> Fault | None:
    """What ended the agent's work, through no fault of its own."""
    if turn.out_of_memory:
        return Fault(FaultKind.SANDBOX, "the agent was killed because the sandbox ran out of memory (limits.memory_mb)")
    return _never_started(turn, calls) or provider_fault(calls) or _never_answered(turn, calls)


def provider_fault(calls: Sequence[CallSummary]) -> Fault | None:
    """The provider's failure, if it ended the agent's work. One that was overcome or injected excuses nothing."""
    work = [call for call in calls if call.kind is CallKind.TURN]
    answered = [call for call in work if not (call.error and call.error.by_client)]
    if not answered or (error := answered[-1].error) is None or error.injected:
        return None
    # After calls that worked, a refused request is the agent's own doing: it overran the context, say.
    ever_worked = any(call.error is None for call in answered)
    if error.status in _REQUEST_AT_FAULT and ever_worked and not _ABOUT_THE_ACCOUNT.search(error.message):
        return None
    status = f"HTTP {error.status}: " if error.status else ""
    return Fault(FaultKind.PROVIDER, f"the last model call failed: {status}{one_line(error.message, 400)}")


def _never_started(turn: TurnFinished, calls: Sequence[CallSummary]) -> Fault | None:
    agent = turn.agent
    if calls or not turn.crash:
        return None
    if agent.exit_code in (126, 127) or _NO_SCRIPT.search(agent.stderr_tail):
        advice = "A program must be on PATH, or in the profile's 'files' and named through $PROVEOUT_FILES"
        return Fault(FaultKind.SETUP, f"the agent could not start: {last_line(agent.stderr_tail)}. {advice}")
    return Fault(FaultKind.SETUP, turn.crash) if "Authentication required" in turn.crash else None


def _never_answered(turn: TurnFinished, calls: Sequence[CallSummary]) -> Fault | None:
    silences = [call.error.silent_seconds if call.error else 0 for call in calls if call.kind is CallKind.TURN]
    if turn.agent.timed_out and all(silences) and 2 * sum(silences) > turn.agent.seconds:
        return Fault(FaultKind.PROVIDER, f"the provider sent nothing at all in {sum(silences):.3g} s")
    return None
