"""One command under bubblewrap, as a tree of processes that ends together."""

import asyncio
import ctypes
import os
import signal
import socket
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from proveout.text import one_line
from proveout_worker.sandbox.cell import program
from proveout_worker.sandbox.interface import Command, SandboxError, Sink
from proveout_worker.sandbox.pausing import Pause

_LIFELINE, _ARGUMENTS = 3, 4
# This shell is process 1, so everything in the sandbox ends when it does, and bubblewrap exits only after that.
# --die-with-parent misses a worker that died before it was armed. Then the write finds no reader, and nothing starts.
_INIT = f'printf . >&{_LIFELINE} || exit; exec {_LIFELINE}>&-; /bin/sh -c "$0" sh; exit'
_ALL_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
_READ_BYTES = 1 << 16
# Pythons built for an old glibc, such as conda-forge's, have neither os.memfd_create nor os.pidfd_open.
_LIBC = ctypes.CDLL(None, use_errno=True)
_SYS_PIDFD_OPEN, _MFD_CLOEXEC = 434, 1


class LocalProcess:
    """Spawned by hand: asyncio's subprocess machinery takes longer than a short command itself."""

    def __init__(self, enter: Sequence[str], options: Iterable[str], command: Command, stdout: Sink, stderr: Sink):
        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()
        self._status = 0
        self._killed = False
        self._pause: Pause | None = None
        self._stdin: socket.socket | None = None
        self._complaint = b""
        self._stderr = stderr
        # The variables go in as arguments, or LD_PRELOAD would act on bubblewrap itself, outside the sandbox.
        arguments = [*options, *(word for pair in command.env.items() for word in ("--setenv", *pair)), ""]
        argv = [
            *enter,
            program("bwrap"),
            "--args",
            str(_ARGUMENTS),
            "--",
            "/bin/sh",
            "-c",
            _INIT,
            os.fsdecode(_utf8(command.line)),
        ]
        with ExitStack() as theirs, ExitStack() as ours:
            if command.stdin is None:
                self._stdin, their_end = socket.socketpair()
                self._stdin.setblocking(False)
                ours.callback(self._stdin.close)
                given = [theirs.enter_context(their_end).fileno()]
            else:
                given = [_in_memory(command.stdin, theirs)]
            readers = []
            for _ in range(3):
                reader, writer = os.pipe()
                ours.callback(os.close, reader)
                theirs.callback(os.close, writer)
                os.set_blocking(reader, False)
                readers.append(reader)
                given.append(writer)
            given.append(_in_memory(_utf8("\0".join(arguments)), theirs))
            actions = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate(given)]
            self._pid = _spawn_in_new_session(argv, actions)
            self._exit = _checked(_LIBC.syscall(_SYS_PIDFD_OPEN, self._pid, 0))
            ours.callback(os.close, self._exit)
            self._descriptors = ours.pop_all()
        self._lifeline = readers[2]
        self._sinks = {readers[0]: stdout, readers[1]: self._note_stderr}
        for reader in self._sinks:
            self._loop.add_reader(reader, self._read, reader)
        self._loop.add_reader(self._exit, self._finish)

    async def send(self, data: bytes) -> None:
        if self._stdin is None or self._ended.is_set():
            raise ConnectionError("the command's standard input is closed")
        await self._loop.sock_sendall(self._stdin, data)

    def close_stdin(self) -> None:
        if self._stdin and not self._ended.is_set():
            self._stdin.shutdown(socket.SHUT_WR)

    async def wait(self) -> int:
        await self._ended.wait()
        if not self._started and not self._killed:
            raise SandboxError(f"the sandbox did not start: {one_line(self._complaint.decode(errors='replace'), 400)}")
        return self._status

    async def kill(self) -> None:
        if not self._ended.is_set():
            self._killed = True
            with suppress(ProcessLookupError):
                # Killing only process 1 leaves bubblewrap to tell when the last of its children has gone.
                if inside := Path(f"/proc/{self._pid}/task/{self._pid}/children").read_text().split():
                    os.kill(int(inside[0]), signal.SIGKILL)
                else:
                    # Until setsid(1) has run, there is no such group.
                    os.kill(self._pid, signal.SIGKILL)
                    os.killpg(self._pid, signal.SIGKILL)
            await self._ended.wait()

    async def pause(self) -> None:
        if not self._ended.is_set():
            self._pause = Pause(self._pid)
            await self._pause.begin()

    async def is_still(self) -> bool:
        return self._pause.has_held() if self._pause else self._ended.is_set()

    async def resume(self) -> None:
        if self._pause and not self._ended.is_set():
            self._pause.end()
        self._pause = None

    def _note_stderr(self, data: bytes) -> None:
        self._complaint = self._complaint or data
        self._stderr(data)

    def _read(self, reader: int) -> bool:
        try:
            data = os.read(reader, _READ_BYTES)
        except BlockingIOError:
            return False
        if data:
            self._sinks[reader](data)
        else:
            self._loop.remove_reader(reader)
            del self._sinks[reader]
        return bool(data)

    def _finish(self) -> None:
        self._loop.remove_reader(self._exit)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._status = code if code >= 0 else 128 - code
        for reader in list(self._sinks):
            while self._read(reader):
                pass
        for reader in self._sinks:
            self._loop.remove_reader(reader)
        try:
            self._started = bool(os.read(self._lifeline, 1))
        except BlockingIOError:
            self._started = False
        self._descriptors.close()
        self._ended.set()


def _spawn_in_new_session(argv: Sequence[str], actions: Sequence[tuple[int, int, int]]) -> int:
    try:
        return os.posix_spawn(argv[0], [*argv], {}, file_actions=actions, setsid=True, setsigdef=_ALL_SIGNALS)
    except NotImplementedError:
        # The child leads no process group, so setsid(1) does not fork and the pid stays the same.
        setsid = program("setsid")
        return os.posix_spawn(setsid, [setsid, *argv], {}, file_actions=actions, setsigdef=_ALL_SIGNALS)


def _checked(descriptor: int) -> int:
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _in_memory(content: bytes, closing: ExitStack) -> int:
    descriptor = _checked(_LIBC.memfd_create(b"proveout", _MFD_CLOEXEC))
    closing.callback(os.close, descriptor)
    os.pwrite(descriptor, content, 0)
    return descriptor


def _utf8(text: str) -> bytes:
    """The sandbox's encoding, whatever the caller's locale."""
    return text.encode(errors="surrogateescape")


def keep_inherited_descriptors_out() -> None:
    """Whatever the caller's shell left open would otherwise be open in every sandbox."""
    for name in os.listdir("/proc/self/fd"):
        if int(name) > 2:
            with suppress(OSError):
                os.set_inheritable(int(name), False)
