"""Verdicts from what the verify commands did. "Could not tell" is never "failed" or "passed"."""

import re
from collections.abc import Mapping, Sequence

from proveout.events import CheckVerdict, Execution
from proveout.shell import RUNNERS, how_it_ended, missing_program
from proveout.text import last_line, one_line
from proveout.verdicts import Verdict

_MISSING_RUNNER = re.compile(rf"^\S*python[\d.]*: No module named '?({'|'.join(RUNNERS)})'?$", re.MULTILINE)


def judge_check(execution: Execution, verifier_scripts: Mapping[str, str]) -> CheckVerdict:
    command = f"`{one_line(execution.command)}`"
    if execution.timed_out:
        verdict, reason = Verdict.ERROR, f"{command} {how_it_ended(execution)} (limits.verify_seconds)"
    elif missing := missing_program(execution, verifier_scripts) or _missing_runner(execution, verifier_scripts):
        verdict, reason = Verdict.ERROR, f"{command} needs '{missing}', which is not in the sandbox"
    elif execution.exit_code == 0:
        verdict, reason = Verdict.PASSED, f"{command} exited with status 0"
    else:
        said = last_line(execution.stderr_tail) or last_line(execution.stdout_tail)
        verdict, reason = Verdict.FAILED, f"{command} {how_it_ended(execution)}{f': {said}' if said else ''}"
    return CheckVerdict(command=one_line(execution.command, 1000), verdict=verdict, reason=reason)


def _missing_runner(execution: Execution, verifier_scripts: Mapping[str, str]) -> str | None:
    """Only where the scenario itself calls the runner, so that the agent's code cannot print its way to an excuse."""
    found = _MISSING_RUNNER.search(execution.stderr_tail)
    sources = (execution.command, *verifier_scripts.values())
    only_complaint = (
        found
        and execution.exit_code
        and not execution.stdout_tail.strip()
        and execution.stderr_tail.strip() == found[0]
    )
    return found[1] if found and only_complaint and any(f"-m {found[1]}" in source for source in sources) else None


def judge_gate(checks: Sequence[CheckVerdict], expected: int) -> Verdict:
    """A check that definitely failed outranks one that could not tell."""
    verdicts = {check.verdict for check in checks}
    if Verdict.FAILED in verdicts:
        return Verdict.FAILED
    return Verdict.PASSED if verdicts == {Verdict.PASSED} and len(checks) == expected else Verdict.ERROR
