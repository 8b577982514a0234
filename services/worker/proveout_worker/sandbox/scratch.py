"""A worker's folder for its sandboxes' files, and the clearing away of what dead workers left."""

import fcntl
import itertools
import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from proveout.ids import new_id
from proveout.trees import Entry, Tree, list_folder, open_own_file, write_tree

_MODE = 0o755


class Scratch:
    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        self._numbers = itertools.count()
        self._spare: list[str] = []
        self.root = parent / new_id()
        # Under the parent's lock, nobody sees a new folder before its own lock is held.
        guard = _open_folder(parent)
        try:
            fcntl.flock(guard, fcntl.LOCK_EX)
            self.root.mkdir(0o700)
            self._lock = _open_folder(self.root)
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            abandoned = [folder for folder in parent.iterdir() if _is_abandoned(folder)]
        finally:
            os.close(guard)
        for folder in abandoned:
            remove(str(folder))

    def new_folder(self) -> str:
        """Empty, and used by nothing else."""
        with suppress(IndexError):
            return self._spare.pop()
        folder = f"{self.root}/{next(self._numbers)}"
        os.mkdir(folder, _MODE)
        return folder

    def give_back(self, folders: Iterable[str]) -> None:
        """Empty them for the next sandbox, which costs less than making new ones."""
        for folder in folders:
            try:
                os.chmod(folder, _MODE)
                with os.scandir(folder) as entries:
                    for entry in entries:
                        (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
                # Attributes, such as an access list, would be a message from one run to the next.
                clean = not os.listxattr(folder)
            except (OSError, RecursionError):
                clean = False
            (self._spare.append if clean else remove)(folder)

    def close(self) -> None:
        remove(str(self.root))
        os.close(self._lock)


def _open_folder(folder: Path) -> int:
    return os.open(folder, os.O_RDONLY | os.O_DIRECTORY)


def _is_abandoned(folder: Path) -> bool:
    try:
        descriptor = _open_folder(folder)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
    return True


def remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # Folders that deny their owner, such as Go's module cache, or that nest deeper than Python recurses.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], capture_output=True, check=False)


def copy_file(source: str, entry: Entry, target: int) -> None:
    """With its modification time, which build tools go by."""
    with open_own_file(source, entry.mode) as file:
        while os.sendfile(target, file.fileno(), None, 1 << 30):
            pass
        status = os.fstat(file.fileno())
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def copy_folder(source: str, target: str) -> None:
    listing: Tree = list_folder(source, unlock=True)
    write_tree(listing, target, lambda path, entry, file: copy_file(f"{source}/{path}", entry, file.fileno()))
