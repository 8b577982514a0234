"""`proveout model`."""

import asyncio
import signal
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from proveout.definitions.script_file import load_script
from proveout.errors import InputError
from proveout.script import Script
from proveout_cli.terminal import tell
from proveout_gateway.scripted.server import ScriptedServer


def model(
    script: Annotated[Path, Parameter(help="A YAML file with the steps to play.")],
    /,
    *,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535), help="0 takes a free one.")] = 0,
) -> None:
    asyncio.run(_serve(load_script(script), port))


async def _serve(script: Script, port: int) -> None:
    try:
        server = ScriptedServer(script, port)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}.") from None
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    print(server.url, flush=True)
    tell(f"The scripted model is listening. For OpenAI's SDK the base URL is {server.url}/v1. Ctrl-C stops it.")
    await stop.wait()
    await server.stop()
