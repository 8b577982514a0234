"""HAR entries in the blob store. Each request repeats the conversation so far, and the repeats are stored once."""

import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from proveout.blobs import BlobStore
from proveout.events import ExchangeRecorded
from proveout.ids import Digest
from proveout.wire.har import Body, Entry, Frame, Har, Log

_INLINE_CHARACTERS = 2048
_MEAN_PART_BYTES = 8192
_CACHED_PARTS = 2048
_SEAM = b"},"


def split_at_seams(text: bytes) -> Iterator[bytes]:
    """Parts that join to `text`. Each cut depends only on the JSON object before it, so shared text cuts alike."""
    start = position = 0
    while (seam := text.find(_SEAM, position)) >= 0:
        piece, position = text[position:seam], seam + len(_SEAM)
        if zlib.crc32(piece) % _MEAN_PART_BYTES < len(piece) and position - start >= _INLINE_CHARACTERS:
            yield text[start:position]
            start = position
    yield text[start:]


def pack(entry: Entry, blobs: BlobStore) -> Entry:
    """The entry must be redacted already: cutting it up could split a secret."""

    def packed(body: Body, parts: Iterable[bytes]) -> Body:
        if len(body.text or "") <= _INLINE_CHARACTERS:
            return body
        return replace(body, text=None, parts=[blobs.write(part) for part in parts])

    request, answer = entry.request, entry.response.content
    if sent := request.post_data:
        request = replace(request, post_data=packed(sent, split_at_seams((sent.text or "").encode())))
    response = replace(entry.response, content=packed(answer, [(answer.text or "").encode()]))
    if entry.frames:
        parts = [blobs.write(part) for part in split_at_seams(msgspec.json.encode(entry.frames))]
        entry = replace(entry, frames=msgspec.UNSET, frame_parts=parts)
    return replace(entry, request=request, response=response)


def load_entries(digests: Iterable[Digest], blobs: BlobStore) -> Iterator[Entry]:
    # Each request is made of nearly the same parts as the one before it.
    read_part = lru_cache(maxsize=_CACHED_PARTS)(blobs.read)
    for digest in digests:
        entry = msgspec.json.decode(blobs.read(digest), type=Entry)
        for body in (entry.request.post_data, entry.response.content):
            if body and body.parts:
                body.text, body.parts = b"".join(map(read_part, body.parts)).decode(), None
        if entry.frame_parts:
            entry.frames = msgspec.json.decode(b"".join(map(read_part, entry.frame_parts)), type=list[Frame])
            entry.frame_parts = msgspec.UNSET
        yield entry


def har_document(entries: Iterable[Entry]) -> Iterator[bytes]:
    """A HAR file in pieces, one entry at a time."""
    head, tail = msgspec.json.encode(Har(Log(entries=[]))).split(b"[]")
    yield head + b"["
    for number, entry in enumerate(entries):
        yield (b",\n" if number else b"\n") + msgspec.json.encode(entry)
    yield b"]" + tail + b"\n"


def entries_of(exchanges: Iterable[ExchangeRecorded], blobs: BlobStore) -> Iterator[Entry]:
    """In the order in which they began."""
    return load_entries((exchange.entry for exchange in sorted(exchanges, key=lambda one: one.number)), blobs)
