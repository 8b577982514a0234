"""All that is known of one run, gathered from its events and blobs."""

from collections.abc import Iterator

from msgspec import Struct

from proveout.blobs import BlobStore
from proveout.events import CheckVerdict, SubmissionAccepted
from proveout.folds import Run, counted_attempt
from proveout.ids import Digest
from proveout.read_model import ReadModel
from proveout.scenario import Scenario
from proveout.text import printable
from proveout.trees import changed_paths, load_tree
from proveout.wire.calls import ToolCall
from proveout.wire.extraction import read_calls
from proveout.wire.har import Entry
from proveout.wire.stored import load_entry
from proveout_cli.lookup import newest_attempt
from proveout_post_processor.report import RunReport, report_run


class RunDetail(Struct, kw_only=True):
    report: RunReport
    task: str
    reply: str | None
    tool_calls: list[ToolCall]
    checks: list[CheckVerdict]
    changes: dict[str, str]
    """`added`, `changed` or `removed`, by path."""


def har_entries(run: Run, blobs: BlobStore) -> Iterator[Entry]:
    return (load_entry(exchange.entry, blobs) for exchange in sorted(run.exchanges, key=lambda one: one.number))


def text_of(digest: Digest | None, blobs: BlobStore) -> str:
    return blobs.read(digest).decode(errors="replace") if digest else ""


def gather_detail(accepted: SubmissionAccepted, run: Run, model: ReadModel, blobs: BlobStore) -> RunDetail:
    reference, profile = accepted.request(run.key.request)
    scenario = blobs.read_value(reference.digest, Scenario)
    attempts = [model.run(run.key._replace(attempt=n + 1).run) for n in range(newest_attempt(run.id, model))]
    changes = {}
    if run.turns:
        before = load_tree(run.setup.workspace if run.setup else scenario.fixture, blobs)
        changes = changed_paths(before, load_tree(run.turns[-1].workspace, blobs))
    return RunDetail(
        report=report_run(run, reference.id, profile, counted=counted_attempt(attempts).id == run.id),
        task=scenario.task,
        reply=text_of(run.turns[-1].agent.stdout, blobs) if run.turns else None,
        tool_calls=[tool for call in read_calls(har_entries(run, blobs)) for tool in call.tool_calls],
        checks=list(run.judgement.checks if run.judgement else ()),
        changes={printable(path): change for path, change in changes.items()},
    )
