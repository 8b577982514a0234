"""The loop of a run: prompt the agent, check its work, hear the judge, and go again with the feedback."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from proveout.events import AgentStopped, CheckExecuted, EvidenceSealed, RunFinished, TurnFinished, TurnJudged
from proveout.questions import BeginTurn, Captured, CaptureHar, Session, ask
from proveout.records import Order, Records
from proveout.verdicts import FIRST_GATE, FaultKind, Outcome, Verdict
from proveout_worker.agents.prompts import Exchange, with_history
from proveout_worker.agents.turn import Answer, Conversation, Turn
from proveout_worker.commands import Shell
from proveout_worker.conclusion import conclude
from proveout_worker.environment import run_environment
from proveout_worker.execution import Recording
from proveout_worker.faults import FaultError
from proveout_worker.sandbox.interface import Sandbox
from proveout_worker.setting_up import Prepared
from proveout_worker.stock import listed, take_stock
from proveout_worker.wire_checks import checked_against_wire

_JUDGE_SECONDS = 600


class _CancelledError(Exception):
    """The gateway held back a call, so the agent's work is not its best and must not be graded."""


@dataclass
class Turns:
    order: Order
    records: Records
    session: Session
    conversation: Conversation
    shown_as: str
    prepared: Prepared
    judgements: asyncio.Queue[TurnJudged]
    _earlier: list[tuple[str, TurnFinished]] = field(default_factory=list)

    async def run(self) -> RunFinished:
        scenario, prompt = self.order.scenario, self.order.scenario.task
        try:
            while True:
                is_last = len(self._earlier) + 1 == scenario.max_iterations
                turn, judgement, position = await self._turn(FIRST_GATE, prompt, is_last=is_last)
                passed = judgement.verdict is Verdict.PASSED
                ending = conclude(
                    turn, judgement, [] if passed else (await self.records.feed.run(turn.run, position)).calls
                )
                if ending.outcome is not Outcome.FAILED or judgement.feedback is None:
                    break
                prompt = judgement.feedback
            if not is_last:
                await self.conversation.end()
                await self._capture(turn.gate, turn.turn, last=True)
        except _CancelledError as error:
            return RunFinished(run=self.order.run, outcome=Outcome.CANCELLED, cancelled_because=str(error))
        return ending

    async def _turn(self, gate: str, prompt: str, *, is_last: bool) -> tuple[TurnFinished, TurnJudged, int]:
        run, log, conversation = self.order.run, self.records.log, self.conversation
        number = len(self._earlier) + 1
        answer, given = await self._prompt(number, prompt, is_last=is_last)
        if conversation.process:
            await conversation.process.pause()
        await self._capture(gate, number, last=is_last, paused=conversation.process is not None)
        answer = await checked_against_wire(
            answer, number, self.order, conversation.seat.agent, self.prepared, self.records
        )
        async with AsyncExitStack() as cleanup:
            stock = await take_stock(self.order.scenario, self.prepared.workspace, conversation, cleanup)
            turn = TurnFinished(
                run=run,
                gate=gate,
                turn=number,
                prompt=await self.records.blobs.put(given.encode()) if self._earlier else None,
                agent=answer.execution,
                crash=answer.crash,
                transcript=answer.transcript,
                reported_tools=answer.reported_tools,
                notes=answer.notes,
                workspace=stock.snapshot,
                changes=stock.review.changes,
                tampered=listed(stock.review.tampered),
                left_out=listed(stock.review.left_out),
            )
            await log.append(turn)
            if answer.unequipped:
                raise FaultError(FaultKind.SETUP, answer.unequipped)
            self._earlier.append((prompt, turn))
            if is_last:
                await conversation.seat.sandbox.stop()
            if stock.copy:
                await self._check(stock.copy, turn)
            sealed = await log.append(EvidenceSealed(run=run, gate=gate, turn=number))
        try:
            return turn, await asyncio.wait_for(self.judgements.get(), _JUDGE_SECONDS), sealed.position
        except TimeoutError:
            raise FaultError(FaultKind.INTERNAL, f"the judge did not rule within {_JUDGE_SECONDS} s") from None

    async def _prompt(self, number: int, prompt: str, *, is_last: bool) -> tuple[Answer, str]:
        order, log, conversation = self.order, self.records.log, self.conversation
        if self._earlier:
            await ask(log.client, BeginTurn.subject(self.session.instance), BeginTurn(order.run), type(None))
            if conversation.process:
                conversation.process.resume()
            if not conversation.remembers:
                prompt = with_history([Exchange(said, turn.agent.stdout_tail) for said, turn in self._earlier], prompt)
        budget = order.scenario.wall_seconds * order.submission.timeout_multiplier
        left = budget - sum(turn.agent.seconds for _, turn in self._earlier)
        turn = Turn(number, prompt, left, Recording(self.shown_as), is_last)
        try:
            return await conversation.take_turn(turn), prompt
        except (asyncio.CancelledError, FaultError) as error:
            # A stuck agent is the one that people cancel, and then want to read.
            if isinstance(error, FaultError) or self.records.feed.has_ended(order.run):
                await log.append(
                    AgentStopped(run=order.run, agent=await turn.recording.finish(self.records.blobs, None))
                )
            raise

    async def _capture(self, gate: str, turn: int, *, last: bool, paused: bool = False) -> None:
        question = CaptureHar(self.order.run, gate, turn, last=last, paused=paused)
        captured = await ask(self.records.log.client, CaptureHar.subject(self.session.instance), question, Captured)
        if captured.cancelled_because:
            raise _CancelledError(captured.cancelled_because)

    async def _check(self, copy: Sandbox, turn: TurnFinished) -> None:
        order = self.order
        shell = Shell(order, self.records.blobs, copy, run_environment(order, copy.env, self.session, for_checks=True))
        seconds = order.scenario.verify_seconds * order.submission.timeout_multiplier
        for number, line in enumerate(order.scenario.verify, start=1):
            execution = await shell.run(line, seconds, of_scenario=True)
            await self.records.log.append(
                CheckExecuted(run=turn.run, gate=turn.gate, turn=turn.turn, check=number, execution=execution)
            )
