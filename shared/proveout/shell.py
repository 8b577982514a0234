"""What a shell's failure says about whose fault it was."""

import re
import signal
from collections.abc import Mapping

from proveout.events import Execution

_NOT_FOUND = re.compile(
    r"^(?:\./|/workspace/)?(.+?): (?:line )?\d+: (?:exec: )?(\S+): (?:command )?not found$", re.MULTILINE
)
_CHANGES_PATH = re.compile(r"\bPATH=|/activate\b")


def missing_program(execution: Execution, scripts: Mapping[str, str]) -> str | None:
    """The program that a command, or one of these scripts, needed from the machine and did not find.

    A path into the workspace does not count, nor does a PATH that the command set itself: there the program was
    the agent's to make.
    """
    if execution.exit_code in (0, None):
        return None
    sources = {**scripts, "sh": execution.command, "bash": execution.command}
    for shell, program in _NOT_FOUND.findall(execution.stderr_tail):
        source = sources.get(shell, "")
        from_machine = not program.startswith("/workspace/") if program.startswith("/") else "/" not in program
        named = re.search(rf"(?<![\w./-]){re.escape(program)}(?![\w./-])", source)
        # A command that went on after the miss and failed in another way has its own reason, unless it is a pipeline.
        decisive = execution.exit_code == 127 or re.search(rf"{re.escape(program)}[^;&|\n]*\|(?!\|)", source)
        if from_machine and named and decisive and not _CHANGES_PATH.search(f"{execution.command}\n{source}"):
            return str(program)
    return None


def how_it_ended(execution: Execution) -> str:
    """A phrase such as 'exited with status 2'."""
    code = execution.exit_code
    if code is None:
        return f"was stopped after {execution.seconds:.3g} s" if execution.timed_out else "was stopped"
    if 128 < code <= 128 + signal.SIGSYS:
        return f"was killed by {signal.Signals(code - 128).name}"
    return f"exited with status {code}"
