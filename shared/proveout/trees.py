"""Folders as values: fixtures, verifiers, a profile's files and workspace snapshots."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO, Literal
from urllib.parse import quote, unquote

from msgspec import Struct

from proveout.blobs import BlobStore
from proveout.errors import ProveoutError
from proveout.ids import Digest

MAX_ENTRIES = 1_000_000
MAX_BYTES = 20 << 30


class Entry(Struct, frozen=True, array_like=True):
    kind: Literal["file", "link", "folder"]
    mode: int
    content: str = ""
    """A file's digest, or a link's target."""
    size: int = 0

    @property
    def digest(self) -> Digest:
        return Digest(self.content)


type Tree = Mapping[str, Entry]
"""By relative path. Every entry's parent is in the tree, as a folder."""

FOLDER = Entry("folder", 0o755)


class TreeTooLargeError(ProveoutError):
    def __init__(self) -> None:
        super().__init__(f"it holds more than {MAX_ENTRIES:,} files or {MAX_BYTES >> 30} GiB")


def plain_file(digest: Digest, size: int, *, executable: bool) -> Entry:
    return Entry("file", 0o755 if executable else 0o644, digest, size)


def parents(path: str) -> Iterator[str]:
    """Nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def overlay(lower: Tree, upper: Tree) -> dict[str, Entry]:
    """`upper` laid over `lower`. Whatever of `lower` is in the way goes, so no path leads through a link."""
    merged = {folder: FOLDER for path in upper for folder in parents(path)} | dict(upper)
    leaves = {path for path, entry in upper.items() if entry.kind != "folder"}
    for path, entry in lower.items():
        if path not in merged and not (leaves and leaves.intersection(parents(path))):
            merged[path] = entry
    return merged


def changed_paths(before: Tree, after: Tree) -> dict[str, str]:
    """`added`, `changed` or `removed`, in path order. Modes do not count, and folders only through what they hold."""
    old, new = (
        {path: (entry.kind, entry.content) for path, entry in tree.items() if entry.kind != "folder"}
        for tree in (before, after)
    )
    return {
        path: "added" if path not in old else "removed" if path not in new else "changed"
        for path in sorted({*old, *new})
        if old.get(path) != new.get(path)
    }


def store_tree(tree: Tree, blobs: BlobStore) -> Digest:
    return blobs.write_value({_escape(path): _with_target(tree[path], _escape) for path in sorted(tree)})


def load_tree(digest: Digest | None, blobs: BlobStore) -> dict[str, Entry]:
    stored = blobs.read_value(digest, dict[str, Entry]) if digest else {}
    return {_unescape(path): _with_target(entry, _unescape) for path, entry in stored.items()}


# A file's name is bytes, which need not be UTF-8, and JSON holds only text.
def _escape(name: str) -> str:
    return quote(name, errors="surrogateescape")


def _unescape(name: str) -> str:
    return unquote(name, errors="surrogateescape")


def _with_target(entry: Entry, convert: Callable[[str], str]) -> Entry:
    return Entry("link", entry.mode, convert(entry.content)) if entry.kind == "link" else entry


def list_folder(root: str, skip: Callable[[str], bool] | None = None, *, unlock: bool = False) -> dict[str, Entry]:
    """What is under `root`, with no digests yet. Links are not followed; sockets, pipes and devices are left out.

    With `unlock`, folders that deny their owner are opened up, and keep their old mode in the listing.
    """
    tree: dict[str, Entry] = {}
    total_bytes = 0
    if unlock:
        os.chmod(root, 0o755)
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(f"{root}/{prefix}") as found:
            for item in found:
                if skip and skip(item.path):
                    continue
                path, status = prefix + item.name, item.stat(follow_symlinks=False)
                mode = status.st_mode & 0o777
                if stat.S_ISREG(status.st_mode):
                    tree[path] = Entry("file", mode, size=status.st_size)
                    total_bytes += status.st_size
                elif stat.S_ISLNK(status.st_mode):
                    tree[path] = Entry("link", 0o777, os.readlink(item.path))
                elif stat.S_ISDIR(status.st_mode):
                    tree[path] = Entry("folder", mode)
                    pending.append(f"{path}/")
                    if unlock and mode & 0o700 != 0o700:
                        os.chmod(item.path, mode | 0o700)
                if len(tree) > MAX_ENTRIES or total_bytes > MAX_BYTES:
                    raise TreeTooLargeError
    return tree


@contextmanager
def open_own_file(path: str, mode: int) -> Iterator[BinaryIO]:
    """Read a file of ours, even one whose mode forbids it."""
    locked = not mode & 0o400 and not os.access(path, os.R_OK)
    if locked:
        os.chmod(path, mode | 0o400)
    with open(path, "rb", buffering=0) as file:
        if locked:
            os.chmod(path, mode)
        yield file


def store_files(root: str, listing: Tree, blobs: BlobStore) -> dict[str, Entry]:
    """The listing with its files stored and their digests filled in."""
    tree = dict(listing)
    for path, entry in listing.items():
        if entry.kind == "file":
            with open_own_file(f"{root}/{path}", entry.mode) as file:
                tree[path] = Entry("file", entry.mode, blobs.write_file(file, entry.size), entry.size)
    return tree


def write_tree(tree: Tree, root: str, write_file: Callable[[str, Entry, BinaryIO], None]) -> None:
    """Create the tree in an empty folder. `write_file` supplies each file's content."""
    restricted = []
    for path in sorted(tree):
        entry, target = tree[path], f"{root}/{path}"
        if entry.kind == "folder":
            os.mkdir(target)
            restricted.append((target, entry.mode))
        elif entry.kind == "link":
            os.symlink(entry.content, target)
        else:
            with open(target, "xb") as file:
                os.fchmod(file.fileno(), entry.mode)
                write_file(path, entry, file)
    for target, mode in reversed(restricted):
        os.chmod(target, mode)


def restore_tree(tree: Tree, root: str, blobs: BlobStore) -> None:
    write_tree(tree, root, lambda _, entry, file: file.writelines(blobs.stream(entry.digest)))
