"""One run, from a claimed order to its ending."""

from contextlib import AsyncExitStack
from functools import partial

from proveout.agents.catalog import agent_named
from proveout.errors import ProveoutError
from proveout.events import RunFinished
from proveout.questions import BeginOvertime, CountOpenCalls, ask
from proveout.verdicts import FaultKind
from proveout_worker.agents.drivers import conversation_for
from proveout_worker.agents.install import Installer
from proveout_worker.agents.launch import plan_launch
from proveout_worker.agents.turn import Seat
from proveout_worker.bench import Bench, Workshop
from proveout_worker.faults import FaultError
from proveout_worker.hearing import Hearing
from proveout_worker.overtime import Overtime
from proveout_worker.sandbox.interface import Command
from proveout_worker.turns import Turns
from proveout_worker.wire_checks import product_crashes


async def attempt(shop: Workshop, hearing: Hearing, cleanup: AsyncExitStack, installer: Installer) -> RunFinished:
    order, log, blobs = shop.order, shop.records.log, shop.records.blobs
    try:
        agent = agent_named(order.profile.agent)
        launch = await plan_launch(order, agent, installer, blobs)
    except ProveoutError as error:
        raise FaultError(FaultKind.SETUP, str(error)) from None
    bench = await Bench.open(shop, agent, launch, cleanup)
    command = Command(
        launch.line,
        bench.shell.env,
        trees={**bench.shell.files, **launch.trees},
        read_only_workspace=order.scenario.workspace_mode == "ro",
    )
    counting = (log.client, CountOpenCalls.subject(bench.session.instance), CountOpenCalls(order.run), int)
    seat = Seat(agent, order.profile, command, bench.shell.sandbox, blobs, partial(ask, *counting))
    conversation = conversation_for(seat)
    cleanup.push_async_callback(conversation.end)
    budget, multipliers = bench.shell.seconds(order.scenario.wall_seconds), order.submission.overtime
    begin = partial(ask, log.client, BeginOvertime.subject(bench.session.instance), BeginOvertime(order.run), object)
    crashes = partial(product_crashes, bench.shell, shop.records)
    overtime = (
        Overtime(bench.shell.sandbox, blobs, budget, multipliers, cleanup, begin, crashes) if multipliers else None
    )
    return await Turns(order, shop.records, bench, conversation, launch.shown_as, hearing, overtime).run()
