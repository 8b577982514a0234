"""Runs inside a cell, hands the worker descriptors, and exits: those of a new cell, or sockets of its network.

Started by path with no site packages, so it imports only the standard library, and little of that.
"""

import _socket
import os
import sys


def freeze_devices(folder: str) -> None:
    """Root owns these nodes, so in root's sandbox `chmod 0 /dev/null` would reach the machine's own."""
    import ctypes

    read_only_bind_remount = 1 | 32 | 4096
    for name in ("null", "zero", "full", "random", "urandom", "tty"):
        path = f"{folder}/{name}"
        locked = os.statvfs(path).f_flag & (os.ST_NOSUID | os.ST_NOEXEC)
        if ctypes.CDLL(None).mount(None, os.fsencode(path), None, read_only_bind_remount | locked, None):
            raise OSError(f"cannot make {path} read-only")


def of_new_cell(devices: str, *ports: str) -> list[int]:
    if os.stat("/dev/null").st_uid == os.getuid():
        freeze_devices(devices)
    descriptors = [os.open(f"/proc/self/{name}", os.O_RDONLY) for name in ("ns/user", "ns/mnt", "ns/net", "net/dev")]
    for port in ports:
        listener = _socket.socket()
        listener.bind(("127.0.0.1", int(port)))
        listener.listen(512)
        descriptors.append(listener.detach())
    return descriptors


def main() -> None:
    wants_sockets = sys.argv[1] == "--sockets"
    descriptors = [_socket.socket().detach() for _ in range(32)] if wants_sockets else of_new_cell(*sys.argv[1:])
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    _socket.socket(fileno=0).sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])


if __name__ == "__main__":
    main()
