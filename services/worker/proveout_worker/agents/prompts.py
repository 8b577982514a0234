"""The prompt for an agent that has forgotten its earlier turns."""

from collections.abc import Sequence
from typing import NamedTuple

_MAX_BYTES = 130_000
"""Linux takes at most 128 KiB in one variable."""
_KEPT_CHARACTERS = 4000


class Exchange(NamedTuple):
    prompt: str
    reply: str


def with_history(earlier: Sequence[Exchange], prompt: str) -> str:
    """The task, as much of what followed as fits, newest last, and the new prompt."""
    task, ending = earlier[0].prompt, f"\n\nYour work so far is in the workspace. Now:\n\n{prompt}"
    said = [
        f"\n\n{who}:\n{text.strip()[-_KEPT_CHARACTERS:]}"
        for one in earlier
        for who, text in zip(("I said", "You said"), one, strict=True)
    ][1:]
    room, kept = _MAX_BYTES - len(f"{task}{ending}".encode()), ""
    for piece in reversed(said):
        if (room := room - len(piece.encode())) < 0:
            break
        kept = piece + kept
    return f"{task}{kept}{ending}".replace("\0", "").encode()[:_MAX_BYTES].decode(errors="ignore")
