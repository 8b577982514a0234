"""A command whose processes outlive it: a resource's set-up, an app, or a deployment."""

import asyncio
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from proveout.events import Execution, TornDown
from proveout.log import EventLog
from proveout_worker.commands import Shell
from proveout_worker.execution import Recording

# The teardown runs among the same processes, so that `kill` reaches them. Standard output carries only exit statuses.
_HOLD = """/bin/sh -c 'eval "$PROVEOUT_HELD"' sh </dev/null >&2; echo $?; read -r more || exit; eval "$more"
/bin/sh -c 'eval "$PROVEOUT_TEARDOWN"' sh </dev/null >&2; echo $?"""


class Held:
    def __init__(self, shell: Shell, line: str, teardown: str | None, *, of_scenario: bool) -> None:
        self._shell, self._line, self._teardown, self._of_scenario = shell, line, teardown, of_scenario
        self._recording, self._more = Recording(line), dict[str, str]()
        self._ended = asyncio.get_running_loop().create_future()

    async def start(self) -> None:
        held, undo = (
            self._shell.command(line, of_scenario=self._of_scenario) for line in (self._line, self._teardown or "")
        )
        env = {**held.env, "PROVEOUT_HELD": held.line, "PROVEOUT_TEARDOWN": undo.line, "PROVEOUT_HOLD": _HOLD}
        command = replace(held, line='eval "$PROVEOUT_HOLD"', env=env, stdin=None, trees={**held.trees, **undo.trees})
        self._process = await self._shell.sandbox.spawn(
            command, self._note_status, lambda data: self._recording.stderr.write(data)
        )
        self._exited = asyncio.create_task(self._process.wait())

    @property
    def status(self) -> int | None:
        """None while the command itself still runs."""
        return next((int(future.result()) for future in (self._ended, self._exited) if future.done()), None)

    async def finished(self, seconds: float) -> Execution:
        await asyncio.wait([self._ended, self._exited], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return await self._recording.finish(self._shell.blobs, self.status, timed_out=self.status is None)

    async def so_far(self) -> Execution:
        return await self._recording.finish(self._shell.blobs, self.status)

    def tell_teardown(self, variables: Mapping[str, str]) -> None:
        """Each value is one line."""
        self._more = dict(variables)

    async def release(self, what: str, log: EventLog) -> None:
        """Tear down and end it all, even if the run is cancelled meanwhile."""
        releasing = asyncio.create_task(self._release(what, log))
        try:
            await asyncio.shield(releasing)
        except asyncio.CancelledError:
            await asyncio.wait([releasing])
            raise

    async def _release(self, what: str, log: EventLog) -> None:
        shell, execution = self._shell.with_env(**self._more), None
        seconds = shell.seconds(shell.order.scenario.verify_seconds)
        if self._teardown and self._ended.done() and not self._exited.done():
            self._recording, self._ended = Recording(self._teardown), asyncio.get_running_loop().create_future()
            with suppress(ConnectionError):
                exports = "".join(f"export {name}={shlex.quote(value)}; " for name, value in self._more.items())
                await self._process.send(f"{exports}\n".encode())
                execution = await self.finished(seconds)
        await self._process.kill()
        await asyncio.gather(self._exited, return_exceptions=True)
        if self._teardown:
            # A set-up that never ended may still have made something.
            execution = execution or await shell.run(self._teardown, seconds, of_scenario=self._of_scenario)
            await log.append(TornDown(run=shell.order.run, what=what, execution=execution))

    def _note_status(self, data: bytes) -> None:
        if data.strip().isdigit() and not self._ended.done():
            self._recording.stop_clock()
            self._ended.set_result(int(data))
