"""`proveout attribute` and `bug`: what a person does about a run's cause."""

from itertools import count
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from proveout.errors import InputError, suggest
from proveout.events import CauseOverridden
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.text import one_line
from proveout.verdicts import Cause, Outcome
from proveout_cli.connecting import read
from proveout_cli.lookup import find_run
from proveout_cli.options import RunName
from proveout_cli.redacting import key_ring
from proveout_cli.terminal import say, write_bytes, write_file
from proveout_post_processor.processing import publish

_MAX_REASON = 2000


def attribute(
    run: RunName,
    /,
    *,
    cause: Annotated[str, Parameter(help=f"One of: {', '.join(Cause)}.")],
    reason: Annotated[str, Parameter(help="Why. It is shown as the evidence, with your name.")],
) -> None:
    if cause not in Cause:
        raise InputError(f"there is no cause '{cause}'. {suggest(cause, Cause)}")
    if not 0 < len(reason.strip()) <= _MAX_REASON:
        raise InputError(f"--reason should say why, in at most {_MAX_REASON:,} characters.")

    async def override(records: Records, model: ReadModel) -> str:
        key_ring(records)
        accepted, found = find_run(run, model, records.log.actor)
        if found.outcome not in (Outcome.FAILED, Outcome.ERROR):
            raise InputError(f"{found.id} is {found.outcome or 'pending'}, and only a failure or an error has a cause.")
        said, judging = one_line(reason, _MAX_REASON), found.judging
        for ordinal in count(len(judging.overrides) + 1):
            event = CauseOverridden(
                run=found.id, ordinal=ordinal, judging=judging.ordinal, cause=Cause(cause), reason=said
            )
            if (appended := await records.log.append(event)).ours:
                break
        await publish(accepted.submission, appended.position, records, revised=True)
        return f"{found.id}: {judging.explanation[0]} is now {cause}. It stays {found.outcome}."

    say(read(override))


def bug(
    run: RunName,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"), help="A file to write to.")] = None,
) -> None:
    from proveout_cli.commands.show import detail_of

    if (detail := detail_of(run)).bug_report is None:
        what = detail.report.cause or detail.report.outcome or "pending"
        raise InputError(f"{detail.report.id} is {what}. Only a run whose cause is product_bug has a bug report.")
    write_file(output, detail.bug_report.encode()) if output else write_bytes(detail.bug_report.encode())
