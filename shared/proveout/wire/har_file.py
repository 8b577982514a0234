"""Reading anyone's HAR file, one entry at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import ijson
import msgspec

from proveout.errors import InputError
from proveout.text import one_line
from proveout.wire.har import Entry

_BUFFER_BYTES = 1 << 20


def read_har(path: Path) -> Iterator[Entry]:
    """Memory goes by the largest entry, not by the file."""
    number = 0
    try:
        with path.open("rb") as file:
            if file.peek(3).startswith(codecs.BOM_UTF8):
                file.read(3)
            start = file.tell() if file.seekable() else None
            for number, item in enumerate(
                ijson.items(file, "log.entries.item", use_float=True, buf_size=_BUFFER_BYTES), 1
            ):
                try:
                    yield msgspec.convert(item, Entry, strict=False)
                except msgspec.ValidationError as error:
                    raise InputError(f"{path}: entry {number} is not a HAR entry: {error}.") from None
            if number == 0 and start is not None:
                file.seek(start)
                if next(ijson.items(file, "log.entries"), None) != []:
                    raise InputError(f"{path}: not a HAR file: it is JSON, but has no list at log.entries.")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (ijson.JSONError, UnicodeDecodeError) as error:
        what = (
            f"the file breaks off or is damaged after entry {number}"
            if number
            else "not a HAR file: it is not JSON in UTF-8"
        )
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise InputError(f"{path}: {what} ({one_line(said.partition('\n')[0], 80).rstrip('.')}).") from None
