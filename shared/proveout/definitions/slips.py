"""Slips in a scenario that YAML accepts, and that would quietly turn into wrong verdicts."""

import os
import re
import subprocess
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from proveout.definitions.document import Text, one_or_many
from proveout.definitions.environment import fits_in_a_variable
from proveout.text import one_line
from proveout.trees import Tree


@cache
def shell_line(command: str) -> str:
    if command.lstrip().startswith("-"):
        raise ValueError("a command cannot start with '-'. YAML reads [ ... ] as a list, so put quotes around it")
    # Most lines have nothing that could be wrong, and asking the shell costs a process.
    if re.search(r"""[()<{}"'`\\]|[|&;>]\s*([|&;]\s|$)|\b(if|then|fi|for|while|do|done|case|esac)\b""", command):
        checked = subprocess.run(["/bin/sh", "-n"], input=command.encode(), capture_output=True, check=False)
        if checked.returncode:
            said = one_line(checked.stderr.decode(errors="replace")).rpartition(": ")[2]
            raise ValueError(f"/bin/sh cannot read this command ({said}). For Bash's syntax, write: bash -c '...'")
    return command


def mended_pattern(pattern: str, fixture: Tree, fixture_folder: str) -> str | None:
    """For a pattern that matches nothing: the one that was surely meant, if there is one."""
    import difflib

    from proveout.patterns import Patterns

    first, slash, rest = pattern.removeprefix("./").partition("/")
    near = difflib.get_close_matches(first, [path for path in fixture if "/" not in path], n=1, cutoff=0.85)
    guesses = [pattern.replace("\\", "/"), *re.split(r"[\s,]+", pattern), *(name + slash + rest for name in near)]
    guesses += [rest] if rest.strip("*/") and first == os.path.basename(fixture_folder.rstrip("/")) else []
    return next(
        (guess for guess in guesses if guess and guess != pattern and any(map(Patterns([guess]).match, fixture))), None
    )


def misplaced_verifier_file(command: str, folder: str, verifier: Tree, fixture: Tree) -> tuple[str, str] | None:
    """A path in the command that goes through the verifier's folder, whose files in fact land at the top."""
    prefix = f"{folder.removeprefix('./').rstrip('/')}/"
    for word in (word.removeprefix("./") for word in re.split(r"[\s;|&<>()'\"]+", command)):
        if word.startswith(prefix) and word.removeprefix(prefix) in verifier and word not in (*verifier, *fixture):
            return word, word.removeprefix(prefix)
    return None


ShellLine = Annotated[Text, AfterValidator(fits_in_a_variable), AfterValidator(shell_line)]
ShellLines = Annotated[list[ShellLine], BeforeValidator(one_or_many)]
