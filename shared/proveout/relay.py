"""Carries connections from a sandbox, or from the judge, to a gateway session."""

import asyncio
import socket
from contextlib import closing, suppress

from proveout.questions import GATEWAY_PORT, Session

type Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def relay(session: Session, connection: socket.socket, port: int) -> None:
    """`port` is the one that the sandbox connected to."""
    with connection, suppress(OSError):
        await relay_streams(session, *await asyncio.open_connection(sock=connection), port)


async def relay_streams(
    session: Session, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, port: int = GATEWAY_PORT
) -> None:
    with closing(writer), suppress(OSError):
        gateway = await asyncio.open_connection(session.host, session.port)
        gateway[1].write(f"{session.password} {'' if port == GATEWAY_PORT else port}\n".encode())
        await join((reader, writer), gateway)


async def join(client: Streams, server: Streams) -> None:
    with closing(client[1]), closing(server[1]):
        outward = asyncio.create_task(_pour(client[0], server[1]))
        try:
            await _pour(server[0], client[1])
            await outward
        finally:
            outward.cancel()
        await client[1].drain()


async def _pour(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(1 << 16):
            target.write(data)
            await target.drain()
    with suppress(OSError):
        target.write_eof()
