"""`proveout events` and `replay`."""

import json
from typing import Annotated

from cyclopts import Parameter

from proveout.events import ProfileSaved, RunEvent
from proveout.feed import rebuild
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.text import counted
from proveout_cli.connecting import read
from proveout_cli.lookup import find_run, find_submission, is_submission
from proveout_cli.options import AsJson
from proveout_cli.terminal import say, write_bytes


def events(
    of: Annotated[str | None, Parameter(help="A submission or a run. By default, the whole log.")] = None,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json", help="Print each event as one line of JSON.")] = False,
) -> None:
    async def look(records: Records, model: ReadModel) -> None:
        submission = run = None
        if of is not None and is_submission(of, model):
            submission = find_submission(of, model, records.log.actor).submission
        elif of is not None:
            accepted, found = find_run(of, model, records.log.actor)
            submission, run = accepted.submission, found.id
        for position, event, body in model.events(submission=submission):
            if run and not (isinstance(event, RunEvent) and event.run == run):
                continue
            if as_json:
                write_bytes(b'%s,"position":%d}\n' % (body.rstrip()[:-1], position))
            else:
                about = f"{event.name}@{event.number}" if isinstance(event, ProfileSaved) else event.key
                say(f"{position:6}  {event.at.astimezone():%Y-%m-%d %H:%M:%S}  {type(event).__name__:18}  {about}")

    read(look)


def replay(*, as_json: AsJson = False) -> None:
    async def look(records: Records, model: ReadModel) -> int:
        return await rebuild(records.log, model)

    replayed = read(look)
    say(json.dumps({"events": replayed}) if as_json else f"Rebuilt the read model from {counted(replayed, 'event')}.")
