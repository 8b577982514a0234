"""`proveout logs`."""

import json
from typing import Annotated

from cyclopts import Parameter

from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.shell import how_it_ended
from proveout.text import one_line
from proveout.wire.stored import entries_of, har_document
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
    as_json: AsJson = False,
) -> None:
    async def look(records: Records, model: ReadModel) -> None:
        (accepted, found), blobs = find_run(run, model, records.log.actor), records.blobs
        if har:
            for piece in har_document(entries_of(found.exchanges, blobs)):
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
            *(("agent", turn.agent) for turn in found.turns),
            *([("agent", found.stopped.agent)] if found.stopped else []),
            *(("check", check.execution) for check in found.checks),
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
