"""Process 1 of a container. It does what the worker asks, and ends, with all else, when the worker is gone."""

import asyncio
import json
import os
import re
import shutil
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from proveout_worker.sandbox.docker import keeper
from proveout_worker.sandbox.docker.archives import receive_folder, send_folder
from proveout_worker.sandbox.docker.channels import Channels, Header, frame
from proveout_worker.sandbox.pausing import Pause

ENDED, OUT_OF_MEMORY = 0, 3
"""Kinds of frame from a command, beside its streams 1 and 2."""
_MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


class Resident:
    """Each public method is a request, and takes the header's other keys."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        async def write(data: bytes) -> None:
            writer.write(data)
            await writer.drain()

        self.channels = Channels(write, self._accept, first=2)
        self._keepers: dict[int, int] = {}
        self._pauses: dict[int, Pause] = {}

    async def prepare(self, _: socket.socket, ports: list[int], folders: list[str], files: dict[str, str]) -> list[str]:
        """Returns those of the folders that the image has filled."""
        for folder in ("/etc", "/tmp", "/proveout", *folders):
            os.makedirs(folder, exist_ok=True)
        os.chmod("/tmp", 0o1777)
        for folder in folders:
            os.chown(folder, keeper.USER, keeper.USER)
        for path, text in files.items():
            # In front, so that it wins over a user of the image's with the same number.
            Path(path).write_text(text + (Path(path).read_text() if os.path.exists(path) else ""))
        for port in ports:
            self.channels.start(self._listen(socket.create_server(("127.0.0.1", port), backlog=512), port))
        return [folder for folder in folders if os.listdir(folder)]

    async def let_through(self, _: socket.socket, paths: list[str]) -> None:
        """For tools under /root, and lent programs, which look for settings where they were installed."""
        for folder in {folder for path in paths for folder in Path(path).parents if folder.is_dir()}:
            if not (mode := folder.stat().st_mode) & 0o001:
                folder.chmod(mode | 0o011)

    async def copy_for_agent(self, _: socket.socket, folder: str, to: str) -> None:
        if os.path.isdir(folder) and not os.path.samefile(folder, to):
            shutil.copytree(folder, to, symlinks=True, dirs_exist_ok=True)
            for path in _all_in(to):
                os.lchown(path, keeper.USER, keeper.USER)

    async def exists(self, _: socket.socket, path: str) -> bool:
        return os.path.exists(path)

    async def put(self, connection: socket.socket, folder: str, is_the_agents: bool) -> None:
        await asyncio.to_thread(receive_folder, connection, folder, keeper.USER if is_the_agents else 0, sys.maxsize)

    async def get(self, connection: socket.socket, folder: str) -> None:
        await asyncio.to_thread(send_folder, folder, connection)

    async def remove(self, _: socket.socket, folder: str) -> None:
        shutil.rmtree(folder)

    async def take_over(self, _: socket.socket, folder: str) -> None:
        """Leave the agent only the right to read it."""
        for path in _all_in(folder):
            os.lchown(path, 0, 0)
            if not os.path.islink(path):
                os.chmod(path, 0o755 if os.stat(path).st_mode & 0o100 else 0o644)

    async def run(self, connection: socket.socket, number: int, line: str, env: dict[str, str], folder: str) -> None:
        pipes, kills_before = [os.pipe() for _ in range(3)], _memory_kills()
        theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
        for descriptor in theirs:
            os.fchown(descriptor, keeper.USER, keeper.USER)  # Or it could not open /dev/stderr.
        pid = self._keepers[number] = keeper.start(line, env, folder, theirs)
        for descriptor in theirs:
            os.close(descriptor)
        reader, writer = await asyncio.open_connection(sock=connection.dup())

        async def feed() -> None:
            stdin = await _writer_of(pipes[0][1])
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    stdin.write(data)
                    await stdin.drain()
            stdin.close()

        async def pass_on(stream: int) -> None:
            output = await _reader_of(pipes[stream][0])
            while data := await output.read(1 << 16):
                writer.write(frame(stream, 0, data))
                await writer.drain()

        self.channels.start(feed())
        await asyncio.gather(pass_on(1), pass_on(2))
        del self._keepers[number]
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) % 256
        writer.write(frame(OUT_OF_MEMORY, 0) * (_memory_kills() > kills_before) + frame(ENDED, status))
        writer.close()
        await writer.wait_closed()

    async def kill(self, _: socket.socket, number: int) -> None:
        while pid := self._keepers.get(number):
            keeper.kill_below(pid)
            await asyncio.sleep(0.005)

    async def pause(self, _: socket.socket, number: int) -> None:
        if pid := self._keepers.get(number):
            await self._pauses.setdefault(number, Pause(pid)).begin()

    async def is_still(self, _: socket.socket, number: int) -> bool:
        return self._pauses[number].has_held() if number in self._pauses else number not in self._keepers

    async def resume(self, _: socket.socket, number: int) -> None:
        if pause := self._pauses.pop(number, None):
            pause.end()

    def _accept(self, header: Header) -> socket.socket:
        if (name := header.pop("request")) == "connect":
            return socket.create_connection(("127.0.0.1", header["port"]), timeout=5)
        ours, theirs = socket.socketpair()
        self.channels.start(self._answer(getattr(self, name), header, ours))
        return theirs

    async def _answer(self, request: Callable[..., Any], header: Header, connection: socket.socket) -> None:
        with connection:
            try:
                answer = {"value": await request(connection, **header)}
            except Exception as error:
                answer = {"error": f"{type(error).__name__}: {error}"}
                print(answer["error"], file=sys.stderr, flush=True)
            if request not in (self.run, self.get):
                with suppress(OSError):
                    connection.sendall(json.dumps(answer).encode())

    async def _listen(self, listener: socket.socket, port: int) -> None:
        listener.setblocking(False)
        while True:
            with suppress(OSError):
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await self.channels.open({"port": port}, connection)


def _all_in(folder: str) -> Iterator[str]:
    yield folder
    for parent, folders, files in os.walk(folder):
        yield from (f"{parent}/{name}" for name in (*folders, *files))


def _memory_kills() -> int:
    texts = (Path(path).read_text() for path in _MEMORY_EVENTS if os.path.exists(path))
    return sum(int(count) for text in texts for count in re.findall(r"^oom_kill (\d+)", text, re.MULTILINE))


async def _reader_of(descriptor: int) -> asyncio.StreamReader:
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(descriptor, "rb", 0)
    )
    return reader


async def _writer_of(descriptor: int) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), os.fdopen(descriptor, "wb", 0)
    )
    return asyncio.StreamWriter(transport, protocol, None, loop)


async def _serve() -> None:
    resident, reader = Resident(await _writer_of(1)), await _reader_of(0)
    while data := await reader.read(1 << 20):
        resident.channels.feed(data)
    os._exit(0)


def main() -> None:
    asyncio.run(_serve())
