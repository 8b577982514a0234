"""Inside a container: one command as the agent's user, under a process of root's that outlasts all it starts."""

import ctypes
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from proveout_worker.sandbox.pausing import below, send

USER = 1000
_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None)


def start(line: str, env: Mapping[str, str], folder: str, streams: Sequence[int]) -> int:
    """The keeper's pid. It exits with the command's status, and only then do the streams close."""
    if pid := os.fork():
        return pid
    try:
        signal.set_wakeup_fd(-1)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.closerange(len(streams), 1 << 20)
        _LIBC.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        command = os.fork() or _become(line, env, folder)
        while (ended := os.wait())[0] != command:
            pass
        with suppress(ChildProcessError):
            while True:
                kill_below(os.getpid())
                os.wait()
        code = os.waitstatus_to_exitcode(ended[1])
        os._exit(code if code >= 0 else 128 - code)
    except BaseException as error:
        os.write(2, f"proveout: the command could not be started: {error}\n".encode())
        os._exit(126)


def kill_below(keeper: int) -> None:
    for pid in below(keeper):
        send(pid, signal.SIGKILL)


def _become(line: str, env: Mapping[str, str], folder: str) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    # So that running out of memory never takes the resident.
    Path("/proc/self/oom_score_adj").write_text("1000")
    os.setsid()
    os.chdir(folder)
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    encoded = {name.encode(): value.encode(errors="surrogateescape") for name, value in env.items()}
    os.execve("/bin/sh", [b"/bin/sh", b"-c", line.encode(errors="surrogateescape"), b"sh"], encoded)
