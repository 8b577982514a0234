"""Driving an agent over the Agent Client Protocol."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from proveout.blobs import BlobStore
from proveout.shell import how_it_ended
from proveout.text import one_line
from proveout.wire.payloads import json_object
from proveout_worker.agents.turn import Answer, Turn
from proveout_worker.execution import Output
from proveout_worker.sandbox.interface import WORKSPACE, Process, Sandbox

_PROTOCOL_VERSION = 1
_INTERNAL_ERROR = -32603
_MAX_MESSAGE_BYTES = 64 << 20
_LEAVE_SECONDS = 5.0
_PERMISSION_KINDS = ("allow_once", "allow_always")


class _Lines:
    """The agent's standard streams as a transport for `acp`, with a copy of all that it says."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self.transcript = Output()
        self.stray: str | None = None
        self._partial = bytearray()
        self._messages: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

    def feed(self, data: bytes) -> None:
        self.transcript.write(data)
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in (line.decode(errors="replace") for line in lines if line.strip()):
                if "jsonrpc" in (message := json_object(line)):
                    if not isinstance(message.get("error", {}), dict):
                        message["error"] = {"code": _INTERNAL_ERROR, "message": str(message["error"])}
                    self._messages.put_nowait(message)
                else:
                    self.stray = self.stray or f"wrote '{one_line(line, 80)}' where only JSON-RPC belongs"
        if len(self._partial) > _MAX_MESSAGE_BYTES:
            self.stray = f"sent a message of more than {_MAX_MESSAGE_BYTES >> 20} MiB"
            self._partial.clear()
            self._messages.put_nowait(None)

    async def send(self, message: dict[str, Any]) -> None:
        if self.process:
            await self.process.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self._messages.get()

    async def close(self) -> None:
        self._messages.put_nowait(None)


class _Client:
    """Offers no files and no terminal: the agent uses its own, inside the sandbox."""

    def __init__(self, reply: Output) -> None:
        self._reply = reply
        self._separator = b""
        self._said_something = False

    async def request_permission(
        self, session_id: str, tool_call: object, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        # By kind, since agents order their options differently. The sandbox is what holds the agent in.
        for kind in _PERMISSION_KINDS:
            if option := next((option for option in options if option.kind == kind), None):
                allowed = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self._reply.write(self._separator + update.content.text.encode(errors="replace"))
            self._separator, self._said_something = b"", True
        elif isinstance(update, schema.ToolCallStart) and self._said_something:
            self._separator = b"\n\n"


async def take_acp_turn(turn: Turn, sandbox: Sandbox, blobs: BlobStore) -> Answer:
    lines, recording = _Lines(), turn.recording
    process = lines.process = await sandbox.spawn(replace(turn.command, stdin=None), lines.feed, recording.stderr.write)
    recording.start_clock()
    connection = acp.connect_to_agent(cast(acp.Client, _Client(recording.stdout)), lines)
    exited = asyncio.create_task(_close_on_exit(process, lines))
    exit_code, complaint, timed_out = None, None, False
    try:
        async with asyncio.timeout(turn.seconds):
            await _converse(connection, turn)
        exit_code = 0
    except TimeoutError:
        timed_out = True
    except acp.RequestError as error:
        complaint = f"answered with an error: {one_line(' '.join(map(str, filter(None, (error, error.data)))), 400)}"
    except ValidationError as error:
        complaint = f"sent an answer that is not ACP: {one_line(str(error), 300)}"
    except ConnectionError:
        with suppress(TimeoutError):
            exit_code = await asyncio.wait_for(asyncio.shield(exited), _LEAVE_SECONDS)
        complaint = "closed its output before it had answered"
    finally:
        recording.stop_clock()
        if exit_code == 0:
            # Time to finish a side call, such as the session's title, whose tokens would otherwise go uncounted.
            process.close_stdin()
            await asyncio.wait([exited], timeout=_LEAVE_SECONDS)
        await process.kill()
        await connection.close()
        await asyncio.wait([exited])
    execution = await recording.finish(blobs, exit_code, timed_out=timed_out)
    if exit_code:
        complaint = f"{how_it_ended(execution)} before it had answered"
    complaint = complaint or lines.stray
    return Answer(execution, complaint and f"the agent {complaint}", await blobs.put(lines.transcript.content()))


async def _close_on_exit(process: Process, lines: _Lines) -> int:
    try:
        return await process.wait()
    finally:
        await lines.close()


async def _converse(agent: acp.Agent, turn: Turn) -> None:
    await agent.initialize(protocol_version=_PROTOCOL_VERSION)
    session = await agent.new_session(cwd=WORKSPACE, mcp_servers=[])
    if turn.agent.acp_mode:
        await agent.set_session_mode(session_id=session.session_id, mode_id=turn.agent.acp_mode)
    await agent.prompt(session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=turn.prompt)])
