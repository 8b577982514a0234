"""One run, from a claimed order to its ending."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from proveout.agents import AGENTS
from proveout.errors import ProveoutError, describe
from proveout.events import (
    AgentStopped,
    CheckExecuted,
    EvidenceSealed,
    Execution,
    RunFinished,
    SetupFinished,
    TurnFinished,
    TurnJudged,
)
from proveout.ids import Digest
from proveout.questions import Captured, CaptureHar, OpenSession, Session, ask
from proveout.records import Order, Records
from proveout.shell import how_it_ended, stopping_at_first_failure
from proveout.text import last_line, one_line
from proveout.trees import Tree, TreeTooLargeError, load_tree, overlay
from proveout.verdicts import FIRST_GATE, Fault, FaultKind, Outcome, Verdict
from proveout_worker.agents.install import Installer
from proveout_worker.agents.launch import Launch, plan_launch
from proveout_worker.agents.turn import Answer, Turn, take_turn
from proveout_worker.conclusion import conclude
from proveout_worker.environment import run_environment
from proveout_worker.execution import Recording, execute
from proveout_worker.protection import installed_for_checks, review_changes
from proveout_worker.relay import relay
from proveout_worker.sandbox.interface import FILES, SCENARIO, Backend, Command, Sandbox, SandboxError, SandboxSpec

_JUDGE_SECONDS = 600
_LISTED_PATHS = 100
_AT_SCENARIO = re.compile(r"@scenario(?![\w-])")


class _FaultError(Exception):
    def __init__(self, kind: FaultKind, detail: str) -> None:
        self.fault = Fault(kind, detail)


@dataclass
class Attempt:
    order: Order
    records: Records
    backend: Backend
    installer: Installer
    private_paths: frozenset[str]
    judged: Awaitable[TurnJudged]

    async def run(self) -> RunFinished:
        """Every way in which a run can go wrong is an ending here, not an exception."""
        try:
            async with AsyncExitStack() as cleanup:
                return await self._run(cleanup.push_async_callback)
        except _FaultError as error:
            fault = error.fault
        except SandboxError as error:
            fault = Fault(FaultKind.SANDBOX, str(error))
        except TreeTooLargeError as error:
            fault = Fault(FaultKind.INTERNAL, f"the workspace cannot be stored: {error}")
        except Exception as error:
            fault = Fault(FaultKind.INTERNAL, one_line(describe(error), 1000))
        return RunFinished(run=self.order.run, outcome=Outcome.ERROR, fault=fault)

    async def _run(self, afterwards: Callable[[Callable[[], Awaitable[None]]], object]) -> RunFinished:
        run, scenario, log, blobs = self.order.run, self.order.scenario, self.records.log, self.records.blobs
        try:
            launch = await plan_launch(self.order, self.installer, blobs)
        except ProveoutError as error:
            raise _FaultError(FaultKind.SETUP, str(error)) from None
        session = await ask(log.client, OpenSession.subject(log.owner), OpenSession(run), Session)
        fixture = load_tree(scenario.fixture, blobs)
        sandbox = await self.backend.start(
            SandboxSpec(
                fixture,
                self.private_paths,
                launch.programs,
                partial(relay, session),
                self.order.host_ports,
                session.authority,
            )
        )
        afterwards(sandbox.stop)
        self._env = run_environment(self.order, sandbox.env, session)
        before = await self._set_up(sandbox) or fixture

        answer = await self._take_turn(self._turn(launch), sandbox)
        captured = await ask(log.client, CaptureHar.subject(session.instance), CaptureHar(run, FIRST_GATE, 1), Captured)
        if captured.cancelled_because:
            return RunFinished(run=run, outcome=Outcome.CANCELLED, cancelled_because=captured.cancelled_because)
        after, snapshot = await sandbox.snapshot()
        verifier = load_tree(scenario.verifier, blobs)
        review = review_changes(scenario, before, after, verifier)
        turn = TurnFinished(
            run=run,
            gate=FIRST_GATE,
            turn=1,
            agent=answer.execution,
            crash=answer.crash,
            transcript=answer.transcript,
            workspace=snapshot,
            changes=review.changes,
            tampered=_listed(review.tampered),
            left_out=_listed(review.left_out),
        )
        await log.append(turn)

        if not review.tampered:
            copy = await sandbox.fork(
                review.keep, overlay(review.restore, verifier), partial(installed_for_checks, scenario)
            )
            afterwards(copy.stop)
            await sandbox.stop()
            self._env = run_environment(self.order, copy.env, session, for_checks=True)
            await self._verify(copy)
        sealed = await log.append(EvidenceSealed(run=run, gate=FIRST_GATE, turn=1))
        try:
            judgement = await asyncio.wait_for(self.judged, _JUDGE_SECONDS)
        except TimeoutError:
            raise _FaultError(FaultKind.INTERNAL, f"the judge did not rule within {_JUDGE_SECONDS} s") from None
        passed = judgement.verdict is Verdict.PASSED
        return conclude(turn, judgement, [] if passed else (await self.records.feed.run(run, sealed.position)).calls)

    async def _take_turn(self, turn: Turn, sandbox: Sandbox) -> Answer:
        try:
            return await take_turn(turn, sandbox, self.records.blobs)
        except asyncio.CancelledError:
            # A stuck agent is the one that people cancel, and then want to read.
            if self.records.feed.has_ended(self.order.run):
                so_far = await turn.recording.finish(self.records.blobs, None)
                await self.records.log.append(AgentStopped(run=self.order.run, agent=so_far))
            raise

    def _turn(self, launch: Launch) -> Turn:
        scenario = self.order.scenario
        command = Command(
            launch.line,
            self._env,
            trees={**self._files(), **launch.trees},
            read_only_workspace=scenario.workspace_mode == "ro",
        )
        seconds = scenario.wall_seconds * self.order.submission.timeout_multiplier
        return Turn(AGENTS[self.order.profile.agent], command, Recording(launch.shown_as), scenario.task, seconds)

    def _files(self) -> dict[str, Digest]:
        return {FILES: self.order.profile.files} if self.order.profile.files else {}

    async def _execute(self, sandbox: Sandbox, written: str, seconds: float, *, of_scenario: bool) -> Execution:
        line, trees, private = written, self._files(), self.order.scenario.private_files
        if of_scenario and private and _AT_SCENARIO.search(written):
            line, trees[SCENARIO] = _AT_SCENARIO.sub(SCENARIO, written), private
        return await execute(
            sandbox,
            Command(stopping_at_first_failure(line), self._env, trees=trees),
            seconds,
            self.records.blobs,
            Recording(written),
        )

    async def _set_up(self, sandbox: Sandbox) -> Tree | None:
        """The workspace as the agent will find it, if any command ran."""
        scenario = self.order.scenario
        planned = [
            *(("setup", line) for line in self.order.profile.setup),
            *(("prepare", line) for line in scenario.prepare),
        ]
        if not planned:
            return None
        steps: list[Execution] = []
        for key, line in planned:
            left = scenario.setup_seconds * self.order.submission.timeout_multiplier - sum(s.seconds for s in steps)
            steps.append(step := await self._execute(sandbox, line, left, of_scenario=key == "prepare"))
            if step.exit_code != 0:
                await self.records.log.append(SetupFinished(run=self.order.run, steps=tuple(steps), workspace=None))
                said = last_line(step.stderr_tail or step.stdout_tail)
                detail = f"{key} `{one_line(line)}` {how_it_ended(step)}"
                raise _FaultError(FaultKind.SETUP, f"{detail}: {said}" if said else detail)
        await sandbox.keep_home()
        tree, snapshot = await sandbox.snapshot()
        await self.records.log.append(SetupFinished(run=self.order.run, steps=tuple(steps), workspace=snapshot))
        return tree

    async def _verify(self, copy: Sandbox) -> None:
        scenario = self.order.scenario
        seconds = scenario.verify_seconds * self.order.submission.timeout_multiplier
        for number, line in enumerate(scenario.verify, start=1):
            execution = await self._execute(copy, line, seconds, of_scenario=True)
            check = CheckExecuted(run=self.order.run, gate=FIRST_GATE, turn=1, check=number, execution=execution)
            await self.records.log.append(check)


def _listed(paths: tuple[str, ...]) -> tuple[str, ...]:
    """As many as belong in an event, caches last. The snapshots hold the rest."""
    ordered = sorted(paths, key=lambda path: "__pycache__" in path)
    names = tuple(one_line(path) for path in ordered[:_LISTED_PATHS])
    return (*names, f"and {len(paths) - _LISTED_PATHS:,} more") if len(paths) > _LISTED_PATHS else names
