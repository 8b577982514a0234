"""A cell: namespaces, made once, that hold a view of the system and a network with nothing but loopback.

The worker listens on that loopback from outside, so the way to the gateway costs no process in the sandbox.
Each command then gets namespaces of its own inside the cell, and starts at the price of three mounts.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Self

from proveout.questions import GATEWAY_PORT
from proveout.text import one_line
from proveout_worker.sandbox.interface import Connected, SandboxError

_START_SECONDS = 60
_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "util-linux", "setsid": "util-linux"}


@cache
def program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join((os.environ.get("PATH", ""), os.defpath)))
    if sys.platform != "linux" or found is None:
        raise SandboxError(f"the local backend needs Linux and {name}. On Debian: apt install {_PACKAGES[name]}")
    return os.path.abspath(found)


class Cell:
    def __init__(self, descriptors: list[int]) -> None:
        user, mount, network, self._traffic, *listeners = descriptors
        self._kept = descriptors[:4]
        self._listeners = [socket.socket(fileno=listener) for listener in listeners]
        self._untouched = self._counters()
        self._relays: set[asyncio.Task[None]] = set()
        self._spare_sockets: list[int] = []
        self._restocking = asyncio.Lock()
        self.to_gateway: Connected | None = None
        # By path, so that no command inherits a descriptor of the cell.
        held = f"/proc/{os.getpid()}/fd"
        namespaces = (f"--user={held}/{user}", f"--mount={held}/{mount}", f"--net={held}/{network}")
        self.enter = (program("nsenter"), "--preserve-credentials", *namespaces, "--")
        for listener in self._listeners:
            listener.setblocking(False)
            asyncio.get_running_loop().add_reader(listener, self._accept, listener)

    @classmethod
    async def create(cls, view_root: Path, view_arguments: Iterable[str], host_ports: Iterable[int]) -> Self:
        return cls(
            await asyncio.to_thread(_make_namespaces, view_root, list(view_arguments), [GATEWAY_PORT, *host_ports])
        )

    async def new_socket(self) -> socket.socket:
        """One of the cell's network. Only a process inside can make them, so they are fetched by the batch."""
        async with self._restocking:
            if not self._spare_sockets:
                self._spare_sockets = await asyncio.to_thread(_ask_helper, self.enter, ["--sockets"])
            made = socket.socket(fileno=self._spare_sockets.pop())
        made.setblocking(False)
        return made

    def is_untouched(self) -> bool:
        """No packet has crossed its loopback, so no port lingers in TIME_WAIT to trouble the next run."""
        return self._counters() == self._untouched

    async def close(self) -> None:
        for listener in self._listeners:
            asyncio.get_running_loop().remove_reader(listener)
            listener.close()
        for descriptor in (*self._kept, *self._spare_sockets):
            os.close(descriptor)
        for relay in self._relays:
            relay.cancel()
        if self._relays:
            await asyncio.wait(self._relays)

    def _counters(self) -> bytes:
        return os.pread(self._traffic, 4096, 0)

    def _accept(self, listener: socket.socket) -> None:
        try:
            connection, _ = listener.accept()
        except OSError:
            return
        if self.to_gateway is None or len(self._relays) >= _MAX_CONNECTIONS:
            connection.close()
            return
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        relay = asyncio.create_task(self.to_gateway(connection, listener.getsockname()[1]))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)


_MAX_CONNECTIONS = 256


def _make_namespaces(view_root: Path, view_arguments: list[str], ports: list[int]) -> list[int]:
    # As user 0, bubblewrap makes one user namespace and not two, so the helper's is the one that owns the others.
    cell = ("--unshare-user", "--unshare-net", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--dev-bind", "/", "/")
    return _ask_helper([program("bwrap"), *cell, *view_arguments, "--"], [f"{view_root}/dev", *map(str, ports)])


def _ask_helper(within: Iterable[str], arguments: list[str]) -> list[int]:
    helper = (sys.executable, "-I", "-S", str(Path(__file__).with_name("cell_helper.py")))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        done = subprocess.run(
            [*within, *helper, *arguments],
            stdin=theirs.fileno(),
            capture_output=True,
            timeout=_START_SECONDS,
            start_new_session=True,
        )
        if done.returncode:
            raise SandboxError(
                f"bubblewrap cannot make a sandbox here: {one_line(done.stderr.decode(errors='replace'), 400)} "
                "It needs user namespaces, which a container, AppArmor or sysctl user.max_user_namespaces may deny."
            )
        _, descriptors, _, _ = socket.recv_fds(ours, 1, 253)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return descriptors
