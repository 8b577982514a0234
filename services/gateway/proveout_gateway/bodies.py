"""Readable copies of bodies. The bytes that are forwarded stay as they came."""

import sys
import zlib
from collections.abc import Callable
from typing import Protocol

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY_BYTES = 128 << 20
_UNDECODABLE = (zlib.error, brotli.error, zstd.ZstdError, EOFError)

type _Step = Callable[[bytes], bytes]


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _streams(begin: Callable[[bytes], _Stream]) -> _Step:
    """For formats in which one complete stream may follow another. `begin` sees each one's first bytes."""
    stream: _Stream | None = None

    def step(data: bytes) -> bytes:
        nonlocal stream
        plain = bytearray()
        while data and len(plain) < MAX_BODY_BYTES:
            stream = begin(data) if stream is None or stream.eof else stream
            plain += stream.decompress(data, MAX_BODY_BYTES - len(plain))
            data = stream.unused_data
        return bytes(plain)

    return step


def _brotli() -> _Step:
    stream = brotli.Decompressor()
    return lambda data: stream.process(data, output_buffer_limit=MAX_BODY_BYTES)


_STEPS: dict[str, Callable[[], _Step]] = {
    "identity": lambda: bytes,
    "gzip": lambda: _streams(lambda _: zlib.decompressobj(16 + zlib.MAX_WBITS)),
    # The name stands for zlib's format, but some servers send the bare stream.
    "deflate": lambda: _streams(lambda start: zlib.decompressobj(zlib.MAX_WBITS * (1 if start[0] & 15 == 8 else -1))),
    "br": _brotli,
    "zstd": lambda: _streams(lambda _: zstd.ZstdDecompressor()),
}


class BodyDecoder:
    """Takes a body piece by piece, and keeps as much of it as can be read, up to MAX_BODY_BYTES."""

    def __init__(self, content_encoding: str) -> None:
        self.plain = bytearray()
        names = [name.removeprefix("x-") for name in reversed(content_encoding.lower().replace(",", " ").split())]
        self.failed = not set(names) <= _STEPS.keys()
        """The body is not what its header says."""
        self._steps = [] if self.failed else [_STEPS[name]() for name in names]

    def feed(self, data: bytes) -> None:
        if self.failed or len(self.plain) >= MAX_BODY_BYTES:
            return
        try:
            for step in self._steps:
                data = step(data)
        except _UNDECODABLE:
            self.failed = True
        else:
            self.plain += data


def decode_body(data: bytes, content_encoding: str) -> bytes | None:
    (decoder := BodyDecoder(content_encoding)).feed(data)
    return None if decoder.failed else bytes(decoder.plain)
