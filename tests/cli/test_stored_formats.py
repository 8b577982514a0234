"""What a release stored must open in every later one. Each folder in tests/stored is the demo, as one release kept it.

Add a folder when the stored format changes, and never rewrite one.
"""

import asyncio
import json

import pytest

from proveout.events import decode_event
from tests.support.project import CHECKOUT


def contained(old, new):
    """A later release may add keys to a report, but must keep each one that was there."""
    if isinstance(old, dict):
        return all(key in new and contained(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(contained, old, new))
    return old == new


@pytest.mark.parametrize("folder", sorted((CHECKOUT / "tests/stored").iterdir()), ids=lambda folder: folder.name)
async def test_an_earlier_releases_home_opens_whole(folder, records, project):
    for text in json.loads((folder / "blobs.json").read_text()):
        records.blobs.write(text.encode())
    for line in (folder / "events.jsonl").read_bytes().splitlines():
        await records.log.jetstream.publish(decode_event(line).subject, line)

    report = await asyncio.to_thread(project.json, "report", "demo")
    detail = await asyncio.to_thread(project.json, "show", "demo.1.1")
    assert contained(json.loads((folder / "report.json").read_text()), report)
    assert "unknown option '--by'" in detail["tool_calls"][1]["result"]
    assert detail["changes"] == {"totals.json": "added"}
