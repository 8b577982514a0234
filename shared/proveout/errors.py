"""Errors whose message is all that a user needs to see."""

from collections.abc import Iterable


class ProveoutError(Exception):
    """Something broke, and the message says what."""


class InputError(ProveoutError):
    """A mistake in what the user gave us. Nothing was started."""


class CannotTellError(ProveoutError):
    """The evidence is past a limit, which says nothing of the work."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest right word, or all of them if none is near."""
    import difflib

    known = sorted(choices)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."


def describe(error: BaseException) -> str:
    """One line for any error: ours speak for themselves, others need their type."""
    return str(error) if isinstance(error, ProveoutError) else f"{type(error).__name__}: {error}"
