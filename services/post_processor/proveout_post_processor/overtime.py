"""What the snapshots from a run's overtime show of its failure."""

from typing import NamedTuple

from proveout.folds import Run
from proveout.verdicts import Diagnosis, Outcome, Verdict


class AtLargerBudgets(NamedTuple):
    diagnosis: Diagnosis
    evidence: str
    passed_at: float | None = None
    needed_seconds: float | None = None


def overtime_result(run: Run) -> AtLargerBudgets | None:
    """None for a run that did not fail at its deadline, or has been judged by other criteria since."""
    reached = [(one.overtime, one.turns[-1] if one.turns else None) for one in run.judgings.values() if one.overtime]
    if not reached or run.outcome is not Outcome.FAILED or not run.judging.agrees_with(run.judgings[1]):
        return None
    for overtime, judgement in reached:
        if judgement and judgement.verdict is Verdict.PASSED:
            seconds = run.as_judged(overtime.ordinal).agent_seconds
            said = f"in overtime it passed at {overtime.multiplier:g}x, after {seconds:.3g} s"
            return AtLargerBudgets(Diagnosis.TIME_BOUND, said, overtime.multiplier, seconds)
    overtime, judgement = reached[-1]
    at = f"at {overtime.multiplier:g}x"
    if overtime.turn.tampered:
        return AtLargerBudgets(Diagnosis.BEYOND, f"in overtime it tampered with {overtime.turn.tampered[0]}")
    if judgement is None or judgement.verdict is not Verdict.FAILED or overtime.turn.frozen_at:
        return AtLargerBudgets(Diagnosis.UNDECIDED, "the end of its overtime got no verdict")
    if overtime.hindrance:
        return AtLargerBudgets(Diagnosis.UNDECIDED, f"it still failed {at}, but {overtime.hindrance}")
    crash = f", after {overtime.turn.crash}" if overtime.turn.crash else ""
    return AtLargerBudgets(Diagnosis.BEYOND, f"in overtime it still failed {at}{crash}")
