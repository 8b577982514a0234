"""Keeps a home's private nats-server alive for exactly as long as some command uses it.

Started detached and by path, with no site packages, holding the lock that makes it the only keeper.
Arguments: the server's program, the home's server folder and the store's folder.
"""

import fcntl
import os
import signal
import sys

PR_SET_PDEATHSIG = 1


def main() -> None:
    program, folder, store = sys.argv[1:]
    keeper = os.getpid()
    users = os.open(f"{folder}/users.lock", os.O_RDONLY)
    wanted = {signal.SIGCHLD, signal.SIGTERM}
    # Python's own handler would swallow a SIGINT that reaches the child before it has become the server.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    server = os.fork()
    if server == 0:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, wanted)
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != keeper:
            os._exit(1)
        # The server inherits the keeper's lock, so no second one opens the store until this one has gone.
        os.execv(program, [program, "-c", f"{folder}/nats.conf", "-js", "-sd", store, "--ports_file_dir", folder])

    def leave(*_: object) -> None:
        raise SystemExit

    try:
        for number in wanted:
            signal.signal(number, leave)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, wanted)
        fcntl.flock(users, fcntl.LOCK_EX)
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        os.kill(server, signal.SIGINT)
        os.waitpid(server, 0)


if __name__ == "__main__":
    main()
