"""A run's cause and flags, from its evidence. The first rule that finds evidence gives the cause."""

from collections.abc import Callable
from typing import NamedTuple

from proveout.events import RunAttributed
from proveout.folds import Run
from proveout.text import last_line
from proveout.verdicts import Cause, FaultKind, Flag, Outcome, Verdict
from proveout_post_processor.claims import claims_success
from proveout_post_processor.tallies import count_tests


class Rule(NamedTuple):
    cause: Cause
    evidence: Callable[[Run], str | None]


def fault_of(*kinds: FaultKind) -> Callable[[Run], str | None]:
    return lambda run: run.fault.detail if run.fault and run.fault.kind in kinds else None


def agent_crashed(run: Run) -> str | None:
    turn = run.turns[-1]
    said = last_line(turn.agent.stderr_tail)
    return f"{turn.crash}: {said}" if turn.crash and said else turn.crash


def ran_out_of_time(run: Run) -> str | None:
    agent = run.turns[-1].agent
    return f"the agent was stopped after {agent.seconds:.3g} s, and {failed_check(run)}" if agent.timed_out else None


def near_miss(run: Run) -> str | None:
    """Of `verify`, where nothing else failed."""
    executions = [check.execution for check in run.last_checks if check.part == "verify"]
    if all(one.exit_code == 0 for one in executions) or (
        run.judgement and Verdict.FAILED in run.judgement.criteria.values()
    ):
        return None
    counts = [count for execution in executions if (count := count_tests(execution))]
    passed, total, unit = sum(count.passed for count in counts), sum(count.total for count in counts), "tests"
    # Tests that passed before the agent came are no near miss of an agent that changed nothing.
    if passed == total or not run.turns[-1].changes:
        passed, total, unit = sum(one.exit_code == 0 for one in executions), len(executions), "commands"
    return f"{passed} of {total} {unit} passed; {failed_check(run)}" if 2 * passed > total else None


def failed_check(run: Run) -> str | None:
    if (judgement := run.judgement) is None:
        return None
    # Judgements that 0.1.0 stored name no root failure.
    return judgement.failure or next((one.reason for one in judgement.checks if one.verdict is Verdict.FAILED), None)


RULES = (
    Rule(Cause.HARNESS, fault_of(FaultKind.INTERNAL, FaultKind.LOST, FaultKind.TAMPERING, FaultKind.JUDGE)),
    Rule(Cause.ENVIRONMENT, fault_of(FaultKind.SANDBOX, FaultKind.SETUP, FaultKind.PROVIDER, FaultKind.VERIFIER)),
    Rule(Cause.PRODUCT_BUG, agent_crashed),
    Rule(Cause.TIME_BOUND, ran_out_of_time),
    Rule(Cause.VERIFICATION_STRICTNESS, near_miss),
    Rule(Cause.CAPABILITY_GAP, failed_check),
)


def false_completion(run: Run) -> bool:
    if run.outcome is not Outcome.FAILED:
        return False
    turn = run.turns[-1]
    return not turn.crash and not turn.agent.timed_out and claims_success(turn.agent.stdout_tail)


FLAGS: dict[Flag, Callable[[Run], bool]] = {
    Flag.TIMED_OUT: lambda run: any(turn.agent.timed_out for turn in run.turns),
    Flag.TAMPERED: lambda run: run.tampered,
    Flag.FALSE_COMPLETION: false_completion,
}


def attribute(run: Run) -> RunAttributed:
    cause, evidence = None, None
    if run.outcome in (Outcome.FAILED, Outcome.ERROR):
        cause, evidence = next((rule.cause, found) for rule in RULES if (found := rule.evidence(run)))
    flags = tuple(flag for flag, applies in FLAGS.items() if applies(run))
    return RunAttributed(run=run.id, ordinal=run.judging.ordinal, cause=cause, evidence=evidence, flags=flags)
