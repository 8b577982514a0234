"""One turn of an agent, whichever way it is driven."""

from dataclasses import dataclass, replace

from proveout.agents import Agent, Driver
from proveout.blobs import BlobStore
from proveout.events import Execution
from proveout.ids import Digest
from proveout.shell import how_it_ended
from proveout_worker.execution import Recording, execute
from proveout_worker.sandbox.interface import Command, Sandbox


@dataclass(frozen=True)
class Turn:
    """What an agent is asked."""

    agent: Agent
    command: Command
    recording: Recording
    prompt: str
    seconds: float


@dataclass(frozen=True)
class Answer:
    execution: Execution
    crash: str | None
    transcript: Digest | None = None


async def take_turn(turn: Turn, sandbox: Sandbox, blobs: BlobStore) -> Answer:
    """When this returns, nothing that the agent started is running."""
    if turn.agent.driver is Driver.ACP:
        from proveout_worker.agents.acp import take_acp_turn

        return await take_acp_turn(turn, sandbox, blobs)
    command = replace(
        turn.command, stdin=turn.prompt.encode(), env={**turn.command.env, "PROVEOUT_PROMPT": turn.prompt}
    )
    execution = await execute(sandbox, command, turn.seconds, blobs, turn.recording)
    return Answer(execution, f"the agent {how_it_ended(execution)}" if execution.exit_code else None)
