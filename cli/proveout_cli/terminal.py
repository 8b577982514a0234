"""Writing to the terminal. Whatever came from a user or an agent stays text."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from proveout.errors import InputError
from proveout.text import printable

_COLOURS = {"passed": "32", "failed": "31", "error": "33", "cancelled": "2", "ok": "32", "problem": "31"}


def tell(message: str) -> None:
    """Progress, on standard error. Nobody listening is no reason to stop the work."""
    with suppress(OSError):
        print(printable(message), file=sys.stderr, flush=True)


def say(text: str = "") -> None:
    _print(printable(text))


def say_json(value: object) -> None:
    write_bytes(json.dumps(value, indent=2).encode() + b"\n")


def _print(line: str) -> None:
    write_bytes(f"{line}\n".encode(sys.stdout.encoding, "replace"))


def write_bytes(content: bytes) -> None:
    """A reader that has left, such as `head`, must not change the exit status."""
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(content)
        if sys.stdout.isatty():
            sys.stdout.buffer.flush()


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None


def uses_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], below: Sequence[Sequence[str]] = ()) -> None:
    """Never cuts a cell, since ids get copied. `below` holds lines to indent under each row."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    colour, room = uses_colour(sys.stdout), max(shutil.get_terminal_size((10_000, 0)).columns, 40)
    for number, row in enumerate(cells):
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        if colour:
            codes = ["1" if number == 0 else _COLOURS.get(cell.partition(" ")[0], "0") for cell in row]
            padded = [f"\x1b[{code}m{cell}\x1b[0m" for code, cell in zip(codes, padded, strict=True)]
        _print("  ".join(padded).rstrip())
        for line in below[number - 1] if number and below else ():
            say(textwrap.fill(line, room, initial_indent="    ", subsequent_indent="    "))
