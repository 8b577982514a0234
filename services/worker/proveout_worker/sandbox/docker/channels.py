"""Many sockets over one pair of byte streams. Both ends use this, so it imports only the standard library."""

import asyncio
import itertools
import json
import socket
import struct
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

type Header = dict[str, Any]

FRAME = struct.Struct(">BII")
"""Kind, channel and length."""
_OPEN, _DATA, _TAKEN, _END, _CLOSE = range(5)
_PIECE_BYTES = 1 << 18


@dataclass
class _Channel:
    socket: socket.socket
    incoming: asyncio.Queue[bytes | None] = field(default_factory=asyncio.Queue)
    """Empty bytes for the other side's end of data, and None for its closing."""
    taken: asyncio.Queue[bool] = field(default_factory=asyncio.Queue)


class Channels:
    def __init__(
        self, write: Callable[[bytes], Awaitable[None]], accept: Callable[[Header], socket.socket], first: int
    ):
        """`accept` gives the socket for what the other side opens. `first` is odd at one end and even at the other."""
        self._write, self._accept, self._numbers = write, accept, itertools.count(first, 2)
        self._open: dict[int, _Channel] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._unread = bytearray()
        self._closed = False

    async def open(self, header: Header, ours: socket.socket) -> None:
        """Join a socket, which is closed when it is done with, to the one that the other side gives."""
        number = next(self._numbers)
        channel = self._open[number] = _Channel(ours)
        try:
            await self._send(_OPEN, number, json.dumps(header).encode())
            if self._closed or not await channel.taken.get():
                raise ConnectionRefusedError
        except BaseException:
            del self._open[number]
            ours.close()
            self.start(self._send(_CLOSE, number))
            raise
        self.start(self._carry(number, channel))

    def feed(self, data: bytes) -> None:
        self._unread += data
        for kind, number, body in frames(self._unread):
            if kind == _OPEN:
                self._on_open(number, json.loads(body))
            elif channel := self._open.get(number):
                if kind in (_TAKEN, _CLOSE):
                    channel.taken.put_nowait(kind == _TAKEN)
                if kind != _TAKEN:
                    channel.incoming.put_nowait(None if kind == _CLOSE else body)

    def close(self) -> None:
        self._closed = True
        for channel in self._open.values():
            channel.taken.put_nowait(False)
            channel.incoming.put_nowait(None)

    def start(self, work: Coroutine[Any, Any, Any]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _on_open(self, number: int, header: Header) -> None:
        try:
            channel = self._open[number] = _Channel(self._accept(header))
        except OSError:
            self.start(self._send(_CLOSE, number))
        else:
            self.start(self._send(_TAKEN, number))
            self.start(self._carry(number, channel))

    async def _carry(self, number: int, channel: _Channel) -> None:
        """Each piece waits until the one before it was taken, so that one slow reader holds up no other."""
        loop, ours = asyncio.get_running_loop(), channel.socket
        ours.setblocking(False)

        async def outward() -> None:
            with suppress(OSError):
                while data := await loop.sock_recv(ours, _PIECE_BYTES):
                    await self._send(_DATA, number, data)
                    if not await channel.taken.get():
                        return
            await self._send(_END, number)

        sending = asyncio.create_task(outward())
        try:
            with suppress(OSError):
                while data := await channel.incoming.get():
                    await loop.sock_sendall(ours, data)
                    await self._send(_TAKEN, number)
                if data is not None:
                    ours.shutdown(socket.SHUT_WR)
                    closing = asyncio.ensure_future(channel.incoming.get())
                    await asyncio.wait([sending, closing], return_when=asyncio.FIRST_COMPLETED)
                    closing.cancel()
            if data:
                # Whoever had this end has stopped reading, and its last words are still to be delivered.
                await asyncio.wait([sending], timeout=5)
        finally:
            sending.cancel()
            await asyncio.wait([sending])
            del self._open[number]
            ours.close()
        await self._send(_CLOSE, number)

    async def _send(self, kind: int, number: int, body: bytes = b"") -> None:
        if not self._closed:
            try:
                await self._write(frame(kind, number, body))
            except OSError:
                self.close()


def frame(kind: int, number: int, body: bytes = b"") -> bytes:
    return FRAME.pack(kind, number, len(body)) + body


def frames(unread: bytearray) -> list[tuple[int, int, bytes]]:
    """The whole ones, which are taken out of it."""
    found = []
    while len(unread) >= FRAME.size and len(unread) >= (end := FRAME.size + (head := FRAME.unpack_from(unread))[2]):
        found.append((head[0], head[1], bytes(unread[FRAME.size : end])))
        del unread[:end]
    return found
