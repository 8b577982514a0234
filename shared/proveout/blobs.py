"""Large things, named by their SHA-256 and written before the event that names them."""

import asyncio
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self, cast

import msgspec
import obstore
from obstore.store import LocalStore, from_url

from proveout.errors import ProveoutError
from proveout.home import sync_to_disk
from proveout.ids import Digest
from proveout.redaction import Redactor

if TYPE_CHECKING:
    from obstore.store import ObjectStore

CHUNK_BYTES = 1 << 20
_REMEMBERED = 200_000


def digest_of(content: bytes) -> Digest:
    return Digest(hashlib.sha256(content).hexdigest())


def _name(digest: Digest) -> str:
    return f"{digest[:2]}/{digest[2:]}"


class BlobStore:
    """Methods that are not coroutines block on the store: call them in a thread, or before services start."""

    def __init__(self, store: "ObjectStore") -> None:
        self._store = store
        self.redactor = Redactor()
        """Applied to all that is written, and by the log to every event."""
        self.is_local = isinstance(store, LocalStore)
        self._stored: set[Digest] = set()
        self._unsynced: list[Digest] = []
        self._decoded = lru_cache(maxsize=256)(self._decode)

    @classmethod
    def at(cls, location: Path | str) -> Self:
        """A folder, or a URL such as s3://bucket/prefix."""
        return cls(LocalStore(location, mkdir=True) if isinstance(location, Path) else from_url(location))

    def write(self, content: bytes) -> Digest:
        return self._write(self.redactor.whole(content))

    def _write(self, content: bytes) -> Digest:
        digest = digest_of(content)
        if not self._has(digest, len(content)):
            obstore.put(self._store, _name(digest), content)
        self._remember(digest)
        return digest

    def write_file(self, file: BinaryIO, size: int) -> Digest:
        """Store a seekable file without holding all of it in memory."""
        if size <= CHUNK_BYTES:
            return self.write(file.read())

        def redacted() -> Iterator[bytes]:
            file.seek(0)
            return self.redactor.chunks(iter(lambda: file.read(CHUNK_BYTES), b""))

        hasher = hashlib.sha256()
        for chunk in redacted():
            hasher.update(chunk)
        digest = Digest(hasher.hexdigest())
        if not self._has(digest, size):
            obstore.put(self._store, _name(digest), redacted())
        self._remember(digest)
        return digest

    def write_value(self, value: object) -> Digest:
        return self._write(msgspec.json.encode(self.redactor.value(value)))

    def stream(self, digest: Digest) -> Iterator[bytes]:
        """The content in pieces. Raises after the last piece if it is not what its name says."""
        hasher = hashlib.sha256()
        try:
            for chunk in obstore.get(self._store, _name(digest)).stream(CHUNK_BYTES):
                hasher.update(chunk)
                yield bytes(chunk)
        except FileNotFoundError:
            raise ProveoutError(f"blob {digest} is missing from the store") from None
        if hasher.hexdigest() != digest:
            raise ProveoutError(f"blob {digest} is damaged: its content has another digest")

    def read(self, digest: Digest) -> bytes:
        return b"".join(self.stream(digest))

    def read_value[T](self, digest: Digest, kind: type[T]) -> T:
        """The value is shared between callers, who must not change it."""
        return cast(T, self._decoded(digest, cast(type, kind)))

    async def put(self, content: bytes) -> Digest:
        return await self._put(self.redactor.whole(content))

    async def put_value(self, value: object) -> Digest:
        return await self._put(msgspec.json.encode(self.redactor.value(value)))

    async def _put(self, content: bytes) -> Digest:
        digest = digest_of(content)
        return digest if digest in self._stored else await asyncio.to_thread(self._write, content)

    def sync(self) -> None:
        """Wait until every blob written so far would survive a power cut. A bucket's already would."""
        digests, self._unsynced = self._unsynced, []
        if digests and isinstance(self._store, LocalStore) and (root := self._store.prefix):
            files = [root / _name(digest) for digest in digests]
            for path in (*files, *{file.parent for file in files}, root):
                sync_to_disk(path)

    def _decode(self, digest: Digest, kind: type) -> object:
        return msgspec.json.decode(self.read(digest), type=kind)

    def _has(self, digest: Digest, size: int) -> bool:
        if digest in self._stored:
            return True
        try:
            # A power cut can leave a name with only part of its content.
            return obstore.head(self._store, _name(digest))["size"] == size
        except FileNotFoundError:
            return False

    def _remember(self, digest: Digest) -> None:
        if digest not in self._stored:
            if len(self._stored) >= _REMEMBERED:
                self._stored.clear()
            self._stored.add(digest)
            self._unsynced.append(digest)
