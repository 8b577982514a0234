"""One run, from a claimed order to its ending."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from proveout.agents.catalog import agent_named
from proveout.errors import ProveoutError, describe
from proveout.events import RunFinished, TurnJudged
from proveout.questions import CountOpenCalls, OpenSession, Session, ask
from proveout.records import Order, Records
from proveout.text import one_line
from proveout.trees import TreeTooLargeError, load_tree
from proveout.verdicts import Fault, FaultKind, Outcome
from proveout_worker.agents.drivers import conversation_for
from proveout_worker.agents.install import Installer
from proveout_worker.agents.launch import plan_launch
from proveout_worker.agents.own_python import inside_folders
from proveout_worker.agents.turn import Seat
from proveout_worker.commands import Shell
from proveout_worker.environment import run_environment
from proveout_worker.faults import FaultError
from proveout_worker.relay import relay
from proveout_worker.sandbox.interface import Backend, Command, SandboxError, SandboxSpec
from proveout_worker.setting_up import set_up
from proveout_worker.turns import Turns


@dataclass
class Attempt:
    order: Order
    records: Records
    backend: Backend
    installer: Installer
    private_paths: frozenset[str]
    judgements: asyncio.Queue[TurnJudged]

    async def run(self) -> RunFinished:
        """Every way in which a run can go wrong is an ending here, not an exception."""
        try:
            async with AsyncExitStack() as cleanup:
                return await self._run(cleanup)
        except FaultError as error:
            fault = error.fault
        except SandboxError as error:
            fault = Fault(FaultKind.SANDBOX, str(error))
        except TreeTooLargeError as error:
            fault = Fault(FaultKind.INTERNAL, f"the workspace cannot be stored: {error}")
        except Exception as error:
            fault = Fault(FaultKind.INTERNAL, one_line(describe(error), 1000))
        return RunFinished(run=self.order.run, outcome=Outcome.ERROR, fault=fault)

    async def _run(self, cleanup: AsyncExitStack) -> RunFinished:
        order, log, blobs = self.order, self.records.log, self.records.blobs
        try:
            agent = agent_named(order.profile.agent)
            launch = await plan_launch(order, agent, self.installer, blobs)
        except ProveoutError as error:
            raise FaultError(FaultKind.SETUP, str(error)) from None
        session = await ask(log.client, OpenSession.subject(log.owner), OpenSession(order.run), Session)
        fixture = load_tree(order.scenario.fixture, blobs)
        programs = (*launch.programs, *(inside_folders() if order.profile.mcp_servers else ()))
        sandbox = await self.backend.start(
            SandboxSpec(
                fixture, self.private_paths, programs, partial(relay, session), order.host_ports, session.authority
            )
        )
        cleanup.push_async_callback(sandbox.stop)
        shell = Shell(order, blobs, sandbox, run_environment(order, sandbox.env, session))
        prepared = await set_up(shell, agent, fixture, log)
        command = Command(
            launch.line,
            shell.env,
            trees={**shell.files, **launch.trees},
            read_only_workspace=order.scenario.workspace_mode == "ro",
        )
        open_calls = partial(ask, log.client, CountOpenCalls.subject(session.instance), CountOpenCalls(order.run), int)
        conversation = conversation_for(Seat(agent, order.profile, command, sandbox, blobs, open_calls))
        cleanup.push_async_callback(conversation.end)
        return await Turns(order, self.records, session, conversation, launch.shown_as, prepared, self.judgements).run()
