"""How a run that was judged ends."""

import re
from collections.abc import Sequence

from proveout.events import RunFinished, TurnFinished, TurnJudged
from proveout.shell import missing_program
from proveout.text import one_line
from proveout.verdicts import Fault, FaultKind, Outcome, Verdict
from proveout.wire.calls import CallSummary

_OUT_OF_CREDIT = re.compile(r"credit|billing|quota|usage limit", re.IGNORECASE)
_REQUEST_AT_FAULT = (400, 413, 422)


def conclude(turn: TurnFinished, judgement: TurnJudged, calls: Sequence[CallSummary]) -> RunFinished:
    if turn.tampered:
        fault: Fault | None = Fault(
            FaultKind.TAMPERING, f"protected files were changed: {', '.join(turn.tampered[:10])}"
        )
    elif judgement.verdict is Verdict.PASSED:
        return RunFinished(run=turn.run, outcome=Outcome.PASSED)
    else:
        fault = _agent_missing(turn) or provider_fault(calls) or _verifier_fault(judgement)
    return RunFinished(run=turn.run, outcome=Outcome.ERROR if fault else Outcome.FAILED, fault=fault)


def provider_fault(calls: Sequence[CallSummary]) -> Fault | None:
    """The provider's failure, if it is what ended the agent's work. One that the agent got past excuses nothing."""
    # A call that offers no tools, among others that do, writes a title or a summary and is not the work.
    work = [call for call in calls if call.tools_offered] or calls
    answered = [call for call in work if not (call.error and call.error.by_client)]
    if not answered or (error := answered[-1].error) is None:
        return None
    # After calls that worked, a refused request is the agent's own doing: it overran the context, say.
    ever_worked = any(call.error is None for call in answered)
    if error.status in _REQUEST_AT_FAULT and ever_worked and not _OUT_OF_CREDIT.search(error.message):
        return None
    status = f"HTTP {error.status}: " if error.status else ""
    return Fault(FaultKind.PROVIDER, f"the last model call failed: {status}{one_line(error.message, 400)}")


def _agent_missing(turn: TurnFinished) -> Fault | None:
    if (name := missing_program(turn.agent, {})) is None:
        return None
    return Fault(FaultKind.SETUP, f"'{name}' is not in the sandbox. Put it on PATH, or in the profile's 'files'")


def _verifier_fault(judgement: TurnJudged) -> Fault | None:
    if judgement.verdict is not Verdict.ERROR:
        return None
    return next(Fault(FaultKind.VERIFIER, check.reason) for check in judgement.checks if check.verdict is Verdict.ERROR)
