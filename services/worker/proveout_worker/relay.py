"""Carries a sandbox's connections to its gateway session."""

import asyncio
import socket
from contextlib import closing, suppress

from proveout.questions import GATEWAY_PORT, Session


async def relay(session: Session, connection: socket.socket, port: int) -> None:
    """`port` is the one that the sandbox connected to."""
    with connection, suppress(OSError):
        from_sandbox, to_sandbox = await asyncio.open_connection(sock=connection)
        with closing(to_sandbox):
            from_gateway, to_gateway = await asyncio.open_connection(session.host, session.port)
            with closing(to_gateway):
                to_gateway.write(f"{session.password} {'' if port == GATEWAY_PORT else port}\n".encode())
                outward = asyncio.create_task(_pour(from_sandbox, to_gateway))
                try:
                    await _pour(from_gateway, to_sandbox)
                    await outward
                finally:
                    outward.cancel()
            await to_sandbox.drain()


async def _pour(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(1 << 16):
            target.write(data)
            await target.drain()
    with suppress(OSError):
        target.write_eof()
