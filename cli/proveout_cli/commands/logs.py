"""`proveout logs`."""

import json
from typing import Annotated

from cyclopts import Parameter

from proveout.events import Execution, TurnFinished
from proveout.folds import Run
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.shell import how_it_ended
from proveout.text import one_line
from proveout.wire.stored import entries_of, har_document, load_entries
from proveout_cli.connecting import read
from proveout_cli.lookup import find_run
from proveout_cli.options import AsJson, RunName
from proveout_cli.run_detail import text_of, trajectory_of
from proveout_cli.terminal import say, write_bytes


def logs(
    run: RunName,
    /,
    *,
    har: Annotated[bool, Parameter(help="Print the run's traffic as a HAR file instead.")] = False,
    acp: Annotated[bool, Parameter(help="Print what an ACP agent told its client instead.")] = False,
    atif: Annotated[bool, Parameter(help="Print the run as an ATIF trajectory instead.")] = False,
    judge: Annotated[bool, Parameter(help="Print the judge's traffic as a HAR file instead.")] = False,
    as_json: AsJson = False,
) -> None:
    async def look(records: Records, model: ReadModel) -> None:
        (accepted, found), blobs = find_run(run, model, records.log.actor), records.blobs
        if har or judge:
            of_judge = (entry for judging in found.judgings.values() for entry in judging.transcript)
            for piece in har_document(load_entries(of_judge, blobs) if judge else entries_of(found.exchanges, blobs)):
                write_bytes(piece)
            return
        if atif:
            write_bytes(trajectory_of(accepted, found, model, blobs))
            return
        if acp:
            say("".join(text_of(turn.transcript, blobs) for turn in found.turns).rstrip("\n"))
            return
        steps = [
            *(("set-up", step) for step in (found.setup.steps if found.setup else ())),
            *(step for turn in found.turns for step in _of_turn(turn, found)),
            *([("agent", found.stopped.agent)] if found.stopped else []),
            *(("teardown", torn.execution) for torn in found.teardowns),
        ]
        scripted = accepted.request(found.key.request)[1].scripted or any(call.scripted for call in found.calls)
        if as_json:
            listed = [
                {"stage": stage, "command": step.command, "exit_code": step.exit_code, "timed_out": step.timed_out}
                | {
                    "seconds": step.seconds,
                    "stdout": text_of(step.stdout, blobs),
                    "stderr": text_of(step.stderr, blobs),
                }
                for stage, step in steps
            ]
            write_bytes(json.dumps({"run": found.id, "scripted": scripted, "steps": listed}, indent=2).encode() + b"\n")
            return
        for stage, step in steps:
            label = f"{stage} (scripted model)" if scripted and stage == "agent" else stage
            say(f"== {label}: `{one_line(step.command)}` {how_it_ended(step)}")
            for name, digest in (("stdout", step.stdout), ("stderr", step.stderr)):
                if digest:
                    say(f"-- {name}\n{text_of(digest, blobs).rstrip()}")
        if found.fault:
            say(f"== error: {found.fault.detail}")
        elif not steps:
            say(f"{found.id} has no output: {'it was cancelled' if found.outcome else 'no command has ended yet'}.")

    read(look)


def _of_turn(turn: TurnFinished, run: Run) -> list[tuple[str, Execution]]:
    judging = run.judging if turn is run.turns[-1] else run.judgings[1]
    return [("agent", turn.agent), *(("check", one.execution) for one in judging.checks if one.turn == turn.turn)]
