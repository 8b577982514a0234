"""Driving an agent that is started once for each prompt."""

from dataclasses import replace

from proveout.shell import how_it_ended
from proveout_worker.agents.turn import Answer, Conversation, Turn
from proveout_worker.agents.waiting import check_waiting, followed_by_waiting
from proveout_worker.execution import execute


class CommandConversation(Conversation):
    async def take_turn(self, turn: Turn) -> Answer:
        seat = self.seat
        env = {**seat.command.env, "PROVEOUT_PROMPT": turn.prompt, "PROVEOUT_TURN": str(turn.number)}
        env["PROVEOUT_GATE"] = turn.gate
        command = followed_by_waiting(
            replace(seat.command, stdin=turn.prompt.encode(), env=env), seat.profile.wait_until
        )
        execution = await execute(seat.sandbox, command, turn.limit(), seat.blobs, turn.recording)
        check_waiting(execution.stderr_tail)
        return Answer(execution, f"the agent {how_it_ended(execution)}" if execution.exit_code else None)
