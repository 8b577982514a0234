"""From `--replay` to a frozen recording."""

import os
from pathlib import Path

from proveout.errors import InputError
from proveout.events import Recording
from proveout.ids import Digest
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.script import SCRIPTED_HEADER
from proveout.text import one_line
from proveout.wire.har import Entry, Request, Response
from proveout.wire.har_file import read_har
from proveout.wire.payloads import json_object
from proveout.wire.stored import entries_of, pack
from proveout_cli.lookup import find_run
from proveout_gateway.replay.playback import is_side_request, recorded_calls


def freeze_recording(argument: str, records: Records, model: ReadModel) -> Recording:
    blobs = records.blobs
    if os.path.exists(argument) or argument.endswith(".har"):
        source, entries = one_line(Path(argument).name), read_har(Path(argument))
    else:
        _, run = find_run(argument, model, records.log.actor)
        source, entries = run.id, entries_of(run.exchanges, blobs)

    def store(entry: Entry) -> Digest:
        return blobs.write_value(pack(blobs.redactor.value(_bare(entry)), blobs))

    digests: list[Digest] = []
    providers: set[str] = set()
    others: list[Entry] = []
    for entry in entries:
        if any(recorded_calls([entry])):
            providers.add(_host_of(entry))
            digests.append(store(entry))
        elif is_side_request(entry) and json_object(entry.response.content.decoded()):
            others.append(entry)
    # A browser's HAR holds much that has nothing to do with the model.
    digests += [store(entry) for entry in others if _host_of(entry) in providers]
    if not digests:
        raise InputError(f"{argument} holds no model call that was answered, so there is nothing to replay.")
    return Recording(source, blobs.write_value(digests))


def _host_of(entry: Entry) -> str:
    return entry.request.url.partition("//")[2].partition("/")[0]


def _bare(entry: Entry) -> Entry:
    """Only what a replay needs. Someone's HAR may hold credentials that Proveout does not know."""
    request, response = entry.request, entry.response
    response.content.mime_type = response.content.mime_type or response.header("content-type")
    return Entry(
        request=Request(method=request.method, url=request.path, post_data=request.post_data),
        response=Response(
            status=response.status,
            headers=[header for header in response.headers if header.name.lower() == SCRIPTED_HEADER],
            content=response.content,
        ),
        frames=entry.frames,
    )
