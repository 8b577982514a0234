"""The loop of a run: in each gate, prompt the agent, check its work, hear the judge, and go again with the feedback."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from proveout.agents.entry import Driver
from proveout.criteria import Gate
from proveout.events import AgentStopped, EvidenceSealed, RunFinished, TurnFinished, TurnJudged
from proveout.judging.evidence import Evidence
from proveout.judging.plan import Plan
from proveout.questions import BeginTurn, Captured, CaptureHar, ask
from proveout.records import Order, Records
from proveout.verdicts import FaultKind, Outcome
from proveout_worker.agents.prompts import Exchange, with_history
from proveout_worker.agents.turn import Answer, Conversation, Turn
from proveout_worker.bench import Bench
from proveout_worker.checking import Checking
from proveout_worker.execution import Recording
from proveout_worker.faults import CancelledByCapError, FaultError
from proveout_worker.hearing import Hearing
from proveout_worker.stock import Stock, listed, take_stock
from proveout_worker.wire_checks import checked_against_wire


@dataclass
class Turns:
    order: Order
    records: Records
    bench: Bench
    conversation: Conversation
    shown_as: str
    hearing: Hearing
    _earlier: list[tuple[str, TurnFinished]] = field(default_factory=list)
    _dismissed: bool = False
    _evidence: Evidence | None = None

    async def run(self) -> RunFinished:
        plan = Plan.of(self.order.scenario)
        for gate in plan.gates:
            if (ending := await self._pass_gate(plan, gate)).outcome is not Outcome.PASSED:
                break
        if not self._dismissed:
            await self.conversation.end()
            await self._capture(self._earlier[-1][1].gate, len(self._earlier), last=True)
        return ending

    async def _pass_gate(self, plan: Plan, gate: Gate) -> RunFinished:
        prompt = gate.prompt
        for turns_left in reversed(range(gate.max_iterations)):
            judgement, ending = await self._round(plan, gate, prompt, last_chance=not turns_left)
            if ending.outcome is Outcome.FAILED and (complaint := self.bench.provided.complaint):
                raise FaultError(FaultKind.SETUP, complaint)
            if ending.outcome is not Outcome.FAILED or judgement.feedback is None:
                break
            prompt = self.bench.provided.masked(judgement.feedback)
        return ending

    @property
    def _is_spent(self) -> bool:
        """It takes no more prompts, but what it has done may pass the gates that are left."""
        last = self._earlier[-1][1] if self._earlier else None
        return bool(
            last and (last.crash or last.agent.timed_out or self.conversation.seat.agent.driver is Driver.ORACLE)
        )

    async def _round(self, plan: Plan, gate: Gate, prompt: str, *, last_chance: bool) -> tuple[TurnJudged, RunFinished]:
        whole, conversation = gate is plan.gates[-1], self.conversation
        nodes = plan.scope(gate.name, whole=whole)
        answered = None if self._is_spent else await self._turn(gate.name, prompt, is_last=whole and last_chance)
        async with AsyncExitStack() as cleanup:
            prepared, with_copy = self.bench.prepared, any(node.is_executed for node in nodes)
            stock = await take_stock(self.order.scenario, prepared, conversation, cleanup, with_copy=with_copy)
            if answered:
                self._earlier.append((prompt, await self._log_turn(gate.name, *answered, stock)))
            if self._dismissed:
                await conversation.seat.sandbox.stop()
            turn, last_chance = self._earlier[-1][1], last_chance or self._is_spent
            seal = EvidenceSealed(run=turn.run, gate=gate.name, turn=turn.turn, whole=whole, last_chance=last_chance)
            if stock.copy:
                await Checking(self.bench.checking_shell(stock.copy), self.records.log, seal, self._so_far).run(nodes)
            sealed = await self.records.log.append(seal)
        return await self.hearing.hear(turn, sealed.position)

    async def _so_far(self) -> Evidence:
        if self._evidence is None:
            run = await self.records.feed.run(self.order.run, await self.records.log.end())
            self._evidence = Evidence(self.order, run, self.records.blobs)
        return self._evidence

    async def _turn(self, gate: str, prompt: str, *, is_last: bool) -> tuple[Answer, str]:
        """The answer, and the prompt as it was given."""
        conversation, number = self.conversation, len(self._earlier) + 1
        answer, given = await self._prompt(gate, number, prompt, is_last=is_last)
        if conversation.process:
            await conversation.process.pause()
        await self._capture(gate, number, last=is_last, paused=conversation.process is not None)
        self._dismissed, self._evidence = is_last, None
        agent, prepared = conversation.seat.agent, self.bench.prepared
        return await checked_against_wire(answer, number, self.order, agent, prepared, self.records), given

    async def _log_turn(self, gate: str, answer: Answer, given: str, stock: Stock) -> TurnFinished:
        turn = TurnFinished(
            run=self.order.run,
            gate=gate,
            turn=len(self._earlier) + 1,
            prompt=None if given == self.order.scenario.task else await self.records.blobs.put(given.encode()),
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
        await self.records.log.append(turn)
        if answer.unequipped:
            raise FaultError(FaultKind.SETUP, answer.unequipped)
        return turn

    async def _prompt(self, gate: str, number: int, prompt: str, *, is_last: bool) -> tuple[Answer, str]:
        order, log, conversation = self.order, self.records.log, self.conversation
        if self._earlier:
            await ask(log.client, BeginTurn.subject(self.bench.session.instance), BeginTurn(order.run), type(None))
            if conversation.process:
                conversation.process.resume()
            if not conversation.remembers:
                prompt = with_history([Exchange(said, turn.agent.stdout_tail) for said, turn in self._earlier], prompt)
        budget = self.bench.shell.seconds(order.scenario.wall_seconds)
        left = budget - sum(turn.agent.seconds for _, turn in self._earlier)
        turn = Turn(number, gate, prompt, left, Recording(self.shown_as), is_last)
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
        subject = CaptureHar.subject(self.bench.session.instance)
        if because := (await ask(self.records.log.client, subject, question, Captured)).cancelled_because:
            raise CancelledByCapError(because)
