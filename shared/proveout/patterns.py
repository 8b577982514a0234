"""Path patterns, as in .gitignore."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec


class Patterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        # People write ./tests for /tests, which git would never match.
        lines = [pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns]
        self._spec = GitIgnoreSpec.from_lines(lines, backend="simple")

    def match(self, path: str) -> bool:
        # A pattern's wildcards stop at a line break, which a file's name may hold.
        return self._spec.match_file(path.replace("\n", "?"))
