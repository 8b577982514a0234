"""What the worker takes from the wire after a turn."""

import asyncio
from dataclasses import replace

from msgspec.structs import replace as replace_in

from proveout.agents.entry import Agent
from proveout.blobs import BlobStore
from proveout.events import Execution, ReportedToolCall
from proveout.folds import Run
from proveout.judging.evidence import Evidence
from proveout.records import Order, Records
from proveout.text import one_line
from proveout.wire.calls import CallKind, command_of
from proveout.wire.stored import entries_of
from proveout_worker.agents.offers import never_offered
from proveout_worker.agents.turn import Answer
from proveout_worker.commands import Shell
from proveout_worker.execution import Recording
from proveout_worker.product_crashes import crashed_commands, crashed_servers, listed
from proveout_worker.setting_up import Prepared


async def checked_against_wire(
    answer: Answer, turn: int, order: Order, agent: Agent, prepared: Prepared, records: Records
) -> Answer:
    has_offers = turn == 1 and bool(order.profile.skills or order.profile.agents_md or prepared.mcp_tools)
    if not (has_offers or agent.reply_on_wire):
        return answer
    run = await records.run_so_far(order.run)
    if agent.reply_on_wire:
        answer = await _with_reply(answer, run, records)
    if has_offers and (complaint := await _missing_equipment(answer, run, order, agent, prepared, records.blobs)):
        # Someone's own agent may list them only when the model asks, or use them without it.
        if agent.takes_command:
            return replace(answer, notes=(*answer.notes, complaint))
        return replace(answer, unequipped=complaint)
    return answer


async def product_crashes(shell: Shell, records: Records, printed: Execution) -> tuple[str, ...]:
    """Those so far."""
    order = shell.order
    if not order.scenario.product:
        return ()
    evidence = Evidence(order, await records.run_so_far(order.run), records.blobs)

    def of_commands() -> list[str]:
        seen = [(line, call.result or "") for call in evidence.tool_calls if (line := command_of(call))]
        own = (printed.command, f"{evidence.text(printed.stderr)}\n{evidence.text(printed.stdout)}")
        return list(crashed_commands(order.scenario.product, seen or [own]))

    return listed((*await asyncio.to_thread(of_commands), *await crashed_servers(shell)))


async def _missing_equipment(
    answer: Answer, run: Run, order: Order, agent: Agent, prepared: Prepared, blobs: BlobStore
) -> str | None:
    if agent.mcp_failure and answer.reported_tools:
        servers = {agent.mcp_failure.format(server=name): name for name in prepared.mcp_tools}
        for call in blobs.read_value(answer.reported_tools, list[ReportedToolCall]):
            if call.title in servers and call.status == "failed":
                said = one_line(call.output or "", 400)
                return f"the agent could not start the MCP server '{servers[call.title]}': {said}"
    if not any(call.kind is CallKind.TURN and not call.error for call in run.calls):
        return None
    mcp_tools, entries = {} if agent.mcp_failure else prepared.mcp_tools, entries_of(run.exchanges, blobs)
    profile = order.profile
    instructions = blobs.read(profile.agents_md).decode() if profile.agents_md else ""
    missing = await asyncio.to_thread(never_offered, profile, mcp_tools, instructions, order.scenario.task, entries)
    return f"the agent never told the model of {' or '.join(missing)}" if missing else None


async def _with_reply(answer: Answer, run: Run, records: Records) -> Answer:
    """What the agent printed is kept, before its standard error."""
    from proveout.wire.extraction import read_calls

    blobs, printed, recording = records.blobs, answer.execution, Recording("")
    newest = [exchange for exchange in run.exchanges if not run.turns or exchange.at > run.turns[-1].at]
    calls = await asyncio.to_thread(read_calls, entries_of(newest, blobs))
    recording.stdout.write(
        next((call.text for call in reversed(calls) if call.text.strip()), "").encode(errors="replace")
    )
    for digest in filter(None, (printed.stdout, printed.stderr)):
        recording.stderr.write(blobs.read(digest))
    made = await recording.finish(blobs, printed.exit_code, timed_out=printed.timed_out)
    return replace(answer, execution=replace_in(made, command=printed.command, seconds=printed.seconds))
