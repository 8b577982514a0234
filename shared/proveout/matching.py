"""A user's regular expression on an agent's text. One that backtracks without end would freeze every run."""

from itertools import islice

from proveout.errors import CannotTellError
from proveout.text import one_line

_SECONDS = 10


def match_ends(pattern: str, text: str, *, first_only: bool = False) -> list[int]:
    """`^` and `$` match at each line."""
    import regex

    try:
        found = regex.finditer(pattern, text, regex.MULTILINE, concurrent=True, timeout=_SECONDS)
        return [one.end() for one in islice(found, 1 if first_only else None)]
    except TimeoutError:
        raise CannotTellError(f"/{one_line(pattern, 120)}/ backtracked for more than {_SECONDS} s") from None


def matches(pattern: str, text: str) -> bool:
    return bool(match_ends(pattern, text, first_only=True))
