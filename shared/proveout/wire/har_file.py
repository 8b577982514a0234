"""Reading anyone's HAR file, one entry at a time."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

import ijson
import msgspec

from proveout.errors import InputError
from proveout.text import one_line
from proveout.wire.har import Entry

_BUFFER_BYTES = 1 << 20
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)")
_LONGEST_ESCAPE = len(r"\ud83d\ude00")


class _WithoutLoneSurrogates:
    """Browsers write them for scripts that hold them. They are valid JSON, but the parser cannot make text of them."""

    def __init__(self, file: BufferedReader) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        chunk = bytearray(self._file.read(size))
        while b"\\" in chunk[-_LONGEST_ESCAPE:] and (more := self._file.read(_LONGEST_ESCAPE)):
            chunk += more
        if _SURROGATE.search(chunk):
            return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], bytes(chunk))
        return bytes(chunk)


def read_har(path: Path) -> Iterator[Entry]:
    """Memory goes by the largest entry, not by the file."""
    number = 0
    try:
        with path.open("rb") as file:
            start = len(file.read(3)) if file.peek(3).startswith(codecs.BOM_UTF8) else 0
            items = ijson.items(
                _WithoutLoneSurrogates(file), "log.entries.item", use_float=True, buf_size=_BUFFER_BYTES
            )
            for number, item in enumerate(items, start=1):
                try:
                    yield msgspec.convert(_without_nulls(item), Entry, strict=False)
                except (msgspec.ValidationError, RecursionError) as error:
                    raise InputError(f"{path}: entry {number} is not a HAR entry: {error}.") from None
            if number == 0:
                file.seek(start)
                if next(ijson.items(file, "log.entries"), None) != []:
                    raise InputError(f"{path}: not a HAR file: it is JSON, but has no list at log.entries.")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'it holds no HAR entries'}.") from None
    except (ijson.JSONError, UnicodeDecodeError) as error:
        damaged = f"the file breaks off or is damaged after entry {number}"
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        reason = one_line(said.partition("\n")[0], 80).rstrip(".")
        raise InputError(f"{path}: {damaged if number else 'not a HAR file: not JSON in UTF-8'} ({reason}).") from None


def _without_nulls(value: Any) -> Any:
    """Some tools write null for any field that they do not know."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
