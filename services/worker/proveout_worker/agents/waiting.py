"""`wait_until`: for agents that answer at once and work on in the background.

It is polled among the agent's own processes, so that `pgrep` and `kill -0` see them.
"""

import re
from dataclasses import replace

from proveout.text import one_line
from proveout.verdicts import FaultKind
from proveout_worker.agents.turn import Seat
from proveout_worker.execution import output_of
from proveout_worker.faults import FaultError
from proveout_worker.sandbox.interface import Command

_BROKEN = "proveout: wait_until cannot run:"
# The shells' own wordings, and Python's. A poll may itself say that its job is not found yet.
_NO_PROGRAM = (
    """*"sh: "[0-9]*": not found"*|*"sh: "*": command not found"*|*"can't open file"*|*"sh: 0: cannot open"*"""
)
# Both lines go by variable. As arguments they would show in the process list, where `pgrep -f` would find them.
_AGENT = """/bin/sh -c 'eval "$PROVEOUT_COMMAND"' sh"""
_POLL = f"""until said=$(/bin/sh -c 'eval "$PROVEOUT_WAIT_UNTIL"' sh 2>&1 </dev/null); status=$?
case $said in {_NO_PROGRAM}) echo "{_BROKEN}" $said >&2;; *) [ $status = 0 ];; esac; do sleep 0.2; done"""
_ASK, _TELL = "/tmp/.proveout-wait", "/tmp/.proveout-waited"


def followed_by_waiting(command: Command, wait_until: str | None) -> Command:
    return _with(command, wait_until, f"{_AGENT} || exit\n{_POLL}")


def with_waiter(command: Command, wait_until: str | None) -> Command:
    """For an agent that stays. A helper beside it polls whenever `wait_for_background` asks."""
    waiter = f"while read -r PROVEOUT_TURN <{_ASK}; do export PROVEOUT_TURN; {{ {_POLL}; }} 2>{_TELL}; done"
    return _with(command, wait_until, f"rm -f {_ASK} {_TELL}; mkfifo {_ASK} {_TELL}; ({waiter}) >/dev/null &\n{_AGENT}")


async def wait_for_background(seat: Seat, turn: int) -> None:
    if seat.profile.wait_until:
        check_waiting(await output_of(seat.sandbox, f"echo {turn} >{_ASK}; cat {_TELL}", seat.command.env))


def check_waiting(stderr: str) -> None:
    if found := re.search(f"{_BROKEN}.*", stderr):
        raise FaultError(FaultKind.SETUP, one_line(found[0].removeprefix("proveout: "), 400))


def _with(command: Command, wait_until: str | None, script: str) -> Command:
    if wait_until is None:
        return command
    lines = {"PROVEOUT_COMMAND": command.line, "PROVEOUT_WAIT_UNTIL": wait_until, "PROVEOUT_WAITER": script}
    return replace(command, line='eval "$PROVEOUT_WAITER"', env={**command.env, **lines})
