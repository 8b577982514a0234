"""Keeping hidden tests and other criteria out of what the agent is told."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from proveout.criteria import Criterion
from proveout.text import printable

_TELLING_CHARACTERS = 8
_TELLING_WORDS = 4
_WORD = re.compile(r"\w+(?:[./-]\w+)*")
_NAME = re.compile(r"(?<![.!?:]\s)(?<!^)(?<![\w./-])[A-Z]\w+|\w*[a-z]\w*(?:[./_-]\w+)+|\b[A-Z]{2,}\w*", re.MULTILINE)
_SENTENCE_END = re.compile(r"((?<=[.!?;])[ \t]+|\n+)")
_COMPARISON = re.compile(r"assert|expect|want|should|mismatch|[!=]=|^(E\s+)?[-+?<>] ", re.IGNORECASE)
_LITERAL = re.compile(r"""(["'`])((?:(?!\1).)+)\1|(?<![\w.])(\d+(?:\.\d+)?)(?![\w.])""")
_PRINTS = re.compile(r"\b(echo|printf?|console\.\w+|raise|throw|exit|fail)\b")


def without_hidden(output: str, sources: Iterable[str], public: str = "") -> str:
    """Test runners quote the line that failed, and the value that it expected."""
    lines = {bare for source in sources for line in source.splitlines() if (bare := line.strip())}
    telling = {line for line in lines if len(line) >= _TELLING_CHARACTERS}
    # What a check says on purpose is meant to be read.
    code = (_PRINTS.split(line)[0] for line in lines)
    values = {found[2] or found[3] for line in code for found in _LITERAL.finditer(line)} | (lines - telling)
    values = {value for value in values if re.search(r"\w", value) and not _has(value, public)}

    def masked(line: str) -> str:
        for value in sorted((one for one in values if one in line), key=len, reverse=True):
            line = re.sub(_whole(value), "…", line)
        return line

    kept = (line for line in printable(output).splitlines() if not any(source in line for source in telling))
    return "\n".join(masked(line) if _COMPARISON.search(line) else line for line in kept)


def _whole(value: str) -> str:
    return rf"(?<![\w.]){re.escape(value)}(?!\w|\.\d)"


def _has(value: str, text: str) -> bool:
    return value in text and re.search(_whole(value), text) is not None


@dataclass(frozen=True)
class Secrets:
    """The marks of criteria that the agent is not to hear of yet."""

    phrases: frozenset[str]

    @classmethod
    def of(cls, others: Iterable[Criterion], descendants: Iterable[Criterion], public: str) -> Self:
        """Any run of four words from another criterion, and from a descendant also any name, unless it is public."""
        phrases: set[str] = set()
        for criterion in others:
            words = _words(criterion.prompt or "").split()
            starts = range(max(len(words) - _TELLING_WORDS, 0) + 1)
            phrases.update(" ".join(words[start : start + _TELLING_WORDS]) for start in starts)
            phrases.update([_words(criterion.id)] * (not criterion.id.isalpha()))
        for criterion in descendants:
            phrases.update(map(_words, _NAME.findall(criterion.prompt or "")))
        known = f" {_words(public)} "
        return cls(frozenset(phrase for phrase in phrases if phrase and f" {phrase} " not in known))

    def removed_from(self, text: str) -> str:
        """Whole sentences go."""
        parts = [*_SENTENCE_END.split(text), ""]
        sentences = zip(parts[::2], parts[1::2], strict=True)
        return "".join(sentence + gap for sentence, gap in sentences if not self._shows_in(sentence)).strip()

    def _shows_in(self, sentence: str) -> bool:
        words = _words(sentence).split()
        runs = (words[start : start + size] for start in range(len(words)) for size in range(1, _TELLING_WORDS + 1))
        return not self.phrases.isdisjoint(map(" ".join, runs))


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))
