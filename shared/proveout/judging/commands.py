"""A verdict from how a command ended. "Could not tell" is never "failed" or "passed"."""

import re
from collections.abc import Mapping

from proveout.events import Execution
from proveout.shell import RUNNERS, how_it_ended, missing_program
from proveout.text import last_line, one_line
from proveout.verdicts import Ruling, Verdict

_MISSING_RUNNER = re.compile(rf"^\S*python[\d.]*: No module named '?({'|'.join(RUNNERS)})'?$", re.MULTILINE)


def judge_exit(execution: Execution, scripts: Mapping[str, str], expected: int = 0) -> Ruling:
    """`scripts` are those of the scenario's own that the command names."""
    command = f"`{one_line(execution.command)}`"
    if execution.timed_out:
        return Ruling(Verdict.ERROR, f"{command} {how_it_ended(execution)} (limits.verify_seconds)")
    if missing := missing_program(execution, scripts) or _missing_runner(execution, scripts):
        return Ruling(Verdict.ERROR, f"{command} needs '{missing}', which is not in the sandbox")
    if execution.exit_code == expected:
        return Ruling(Verdict.PASSED, f"{command} {how_it_ended(execution)}")
    said = last_line(execution.stderr_tail) or last_line(execution.stdout_tail)
    wanted = f", not {expected}" if expected else ""
    return Ruling(Verdict.FAILED, f"{command} {how_it_ended(execution)}{wanted}{f': {said}' if said else ''}")


def _missing_runner(execution: Execution, scripts: Mapping[str, str]) -> str | None:
    """Only where the scenario itself calls the runner, so that the agent's code cannot print its way to an excuse."""
    found = _MISSING_RUNNER.search(execution.stderr_tail)
    sources = (execution.command, *scripts.values())
    only_complaint = (
        found
        and execution.exit_code
        and not execution.stdout_tail.strip()
        and execution.stderr_tail.strip() == found[0]
    )
    return found[1] if found and only_complaint and any(f"-m {found[1]}" in source for source in sources) else None
