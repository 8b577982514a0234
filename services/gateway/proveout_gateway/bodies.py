"""Readable copies of bodies. The bytes that are forwarded stay as they came."""

import sys
import zlib
from collections.abc import Callable

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY_BYTES = 128 << 20
_UNDECODABLE = (zlib.error, brotli.error, zstd.ZstdError, EOFError, KeyError)


def _deflate(data: bytes) -> bytes:
    # The name stands for zlib's format, but some servers send the bare stream.
    wrapped = len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    return zlib.decompressobj(zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS).decompress(data, MAX_BODY_BYTES)


def _members(new: Callable[[], "zlib._Decompress | zstd.ZstdDecompressor"]) -> Callable[[bytes], bytes]:
    """For formats in which one complete stream may follow another."""

    def decode(data: bytes) -> bytes:
        plain = bytearray()
        while data and len(plain) < MAX_BODY_BYTES:
            decoder = new()
            plain += decoder.decompress(data, MAX_BODY_BYTES - len(plain))
            data = decoder.unused_data
        return bytes(plain)

    return decode


_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "identity": bytes,
    "gzip": _members(lambda: zlib.decompressobj(16 + zlib.MAX_WBITS)),
    "deflate": _deflate,
    "br": lambda data: brotli.Decompressor().process(data, output_buffer_limit=MAX_BODY_BYTES),
    "zstd": _members(zstd.ZstdDecompressor),
}


def decode_body(data: bytes, content_encoding: str) -> bytes | None:
    """As much as a cut stream yields, up to MAX_BODY_BYTES. None if it is not what its header says."""
    try:
        for name in reversed(content_encoding.lower().replace(",", " ").split()):
            data = _DECODERS[name.removeprefix("x-")](data)
    except _UNDECODABLE:
        return None
    return data
