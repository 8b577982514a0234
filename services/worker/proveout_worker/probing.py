"""An HTTP check, sent from inside the sandbox so that it has the run's network and secrets."""

import asyncio
import json
from urllib.parse import quote

from msgspec import UNSET

from proveout.criteria import Check, Gate
from proveout.events import Execution
from proveout.variables import fill, fill_all, references
from proveout_worker.agents.own_python import inside_line
from proveout_worker.commands import Shell
from proveout_worker.execution import Recording, execute
from proveout_worker.sandbox.interface import Command

_ANSWER_SECONDS = 30


def request_of(check: Check) -> dict[str, object]:
    """All of the check that decides what is sent."""
    is_data = isinstance(check.body, dict | list)
    return {
        "url": check.http,
        "method": check.method or ("GET" if check.body is UNSET else "POST"),
        "headers": ({"content-type": "application/json"} if is_data else {}) | check.headers,
        "body": None if check.body is UNSET else check.body,
        "follow": not 300 <= (check.status or 0) < 400,
    }


async def probe(shell: Shell, check: Check, gate: Gate) -> Execution:
    written, base = request_of(check), gate.url or "" if check.needs_an_app else ""
    recording = Recording(f"{written['method']} {check.http}")
    if unset := [name for name in references(f"{base} {json.dumps(written)}") if name not in shell.env]:
        recording.stderr.write(f"it refers to ${{{unset[0]}}}, which nothing set".encode())
        return await recording.finish(shell.blobs, 1)
    asked, seconds = fill_all(written, shell.env), shell.seconds(_ANSWER_SECONDS)
    asked["url"] = quote(fill(base, shell.env).rstrip("/") + asked["url"], safe="%/:=&?~#+!$,;'@()*[]")
    if isinstance(asked["body"], dict | list):
        asked["body"] = json.dumps(asked["body"])
    command = Command(inside_line("probe"), shell.env, json.dumps(asked | {"seconds": seconds}).encode())
    return await execute(shell.sandbox, command, asyncio.timeout(4 * seconds), shell.blobs, recording)
