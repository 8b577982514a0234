"""Tar and zip files, frozen as trees. Nothing is unpacked on this machine, so no member can reach out of one."""

import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, Literal, NamedTuple, cast

from proveout.blobs import BlobStore
from proveout.errors import InputError
from proveout.trees import FOLDER, MAX_BYTES, MAX_ENTRIES, Entry, TreeTooLargeError, overlay, parents, plain_file

_BROKEN = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, KeyError)


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "link", "folder"]
    mode: int
    size: int
    link: str
    open: Callable[[], IO[bytes] | None]


def freeze_archive(path: Path, blobs: BlobStore) -> dict[str, Entry]:
    try:
        # Tar first: a plain tar file whose last member is a zip passes for a zip.
        if tarfile.is_tarfile(path):
            with tarfile.open(path) as tar:
                return _freeze(_tar_members(tar), blobs)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return _freeze(_zip_members(archive), blobs)
    except _BROKEN as error:
        raise InputError(f"the archive cannot be read ({error})") from None
    raise InputError("it is not a folder, a tar file or a zip file")


def _freeze(members: Iterator[_Member], blobs: BlobStore) -> dict[str, Entry]:
    named: dict[str, _Member] = {}
    total_bytes = 0
    for number, member in enumerate(members):
        name = posixpath.normpath(member.name)
        if name.startswith(("/", "../")) or name == "..":
            raise InputError(f"its member '{member.name}' lies outside the archive's folder")
        total_bytes += member.size
        if number >= MAX_ENTRIES or total_bytes > MAX_BYTES:
            raise TreeTooLargeError
        # Finder adds this folder of its own to every zip that it makes.
        if name != "." and name.partition("/")[0] != "__MACOSX":
            named[name] = member
    tree: dict[str, Entry] = {}
    for name, member in named.items():
        if any(parent in named and named[parent].kind != "folder" for parent in parents(name)):
            raise InputError(f"its member '{member.name}' lies behind a link or a file")
        if member.kind == "file":
            with cast(BinaryIO, member.open()) as file:
                digest = blobs.write_file(file, member.size)
            tree[name] = plain_file(digest, member.size, executable=bool(member.mode & 0o100))
        else:
            tree[name] = Entry("link", 0o777, member.link) if member.kind == "link" else FOLDER
    return overlay({}, tree)


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    for info in tar:
        content = partial(tar.extractfile, info)
        if info.isdir() or info.issym():
            yield _Member(info.name, "folder" if info.isdir() else "link", info.mode, 0, info.linkname, content)
        elif info.isfile() or info.islnk():
            size = tar.getmember(info.linkname).size if info.islnk() else info.size
            yield _Member(info.name, "file", info.mode, size, "", content)


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        # Some Windows tools write backslashes, against the format's rules.
        name = info.filename.replace("\\", "/") if info.create_system == 0 else info.filename
        mode, content = info.external_attr >> 16, partial(archive.open, info)
        if stat.S_ISLNK(mode):
            with content() as link:
                yield _Member(name, "link", mode, 0, link.read(4096).decode(errors="surrogateescape"), content)
        else:
            yield _Member(name, "folder" if name.endswith("/") else "file", mode, info.file_size, "", content)
