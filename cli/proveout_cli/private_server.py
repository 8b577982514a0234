"""The nats-server of one home, shared by however many commands run on it at once.

Each command holds a shared lock on one file. Whoever wins a second lock hands it to a detached keeper, which starts
the server and stops it when it can take the first lock alone. The kernel drops a killed command's lock by itself.
"""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from proveout.errors import InputError, ProveoutError
from proveout.home import Home, sync_to_disk, write_private

_START_SECONDS = 120
_ALSO_IN = ("/usr/sbin", "/usr/local/sbin", "/opt/homebrew/bin")
# File times come from a coarse clock, which runs a little behind.
_CLOCK_SLACK_NS = 2 * 10**9


class Address(NamedTuple):
    url: str
    token: str | None


def find_server() -> str:
    found = shutil.which("nats-server", path=os.pathsep.join((os.environ.get("PATH", ""), *_ALSO_IN)))
    if found is None:
        raise ProveoutError(
            "nats-server is not installed. Run 'make setup' in the checkout, or: apt install nats-server"
        )
    return os.path.abspath(found)


class PrivateServer:
    def __init__(self, home: Home) -> None:
        """Starts the server if need be, and does not wait for it."""
        self._home = home
        self._keeper: subprocess.Popen[bytes] | None = None
        self._synced_at = 0
        try:
            home.root.mkdir(0o700, parents=True, exist_ok=True)
            for folder in (home.server, home.store, home.blobs):
                folder.mkdir(0o700, exist_ok=True)
            self._users = os.open(home.server / "users.lock", os.O_RDONLY | os.O_CREAT, 0o600)
        except OSError as error:
            raise InputError(f"cannot use {home.root} as a home: {error.strerror}. Set PROVEOUT_HOME.") from None
        fcntl.flock(self._users, fcntl.LOCK_SH)
        self._start_unless_kept()

    def address(self) -> Address:
        """Where the server has said that it listens. A killed one's address may still stand: then ask again."""
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            if self._keeper and self._keeper.poll() is not None:
                break
            self._start_unless_kept()
            try:
                for ports in self._home.server.glob("*.ports"):
                    return Address(json.loads(ports.read_bytes())["nats"][0], (self._home.server / "token").read_text())
            except (OSError, ValueError):
                pass  # Still being written.
            time.sleep(0.005)
        said = (self._home.server / "nats.log").read_text(errors="replace").strip().rpartition("\n")[2]
        raise ProveoutError(f"nats-server did not start: {said}")

    def sync(self) -> None:
        """Wait until all that the server has acknowledged would survive a power cut."""
        since, self._synced_at = self._synced_at - _CLOCK_SLACK_NS, time.time_ns()
        for folder, folders, files in os.walk(self._home.store):
            folders[:] = [name for name in folders if name != "obs"]  # Consumers: rebuilt at will.
            for path in (*(f"{folder}/{name}" for name in files), folder):
                try:
                    if os.stat(path).st_mtime_ns >= since:
                        sync_to_disk(path)
                except FileNotFoundError:
                    pass

    def close(self) -> None:
        os.close(self._users)

    def _start_unless_kept(self) -> None:
        folder = self._home.server
        with open(folder / "keeper.lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            if self._keeper:
                return  # Ours has just died, and `address` will say why.
            program, token = find_server(), os.urandom(24).hex()
            for stale in folder.glob("*.ports"):
                stale.unlink()
            write_private(folder / "token", token)
            write_private(folder / "nats.conf", _CONFIGURATION % token)
            with open(folder / "nats.log", "wb") as log:
                self._keeper = subprocess.Popen(
                    [
                        sys.executable,
                        "-I",
                        "-S",
                        Path(__file__).with_name("keeper.py"),
                        program,
                        folder,
                        self._home.store,
                    ],
                    stdin=lock,
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    # Its clients are single threads, and more of its own would only spin on the cores that runs need.
                    env={"GOMAXPROCS": "1"},
                    start_new_session=True,
                )


# A command may be suspended with Ctrl-Z for any time, so the server does not drop a client for being silent.
_CONFIGURATION = """host: 127.0.0.1
port: -1
max_payload: 8MB
ping_interval: "720h"
write_deadline: "720h"
authorization { token: "%s", timeout: 60 }
"""
