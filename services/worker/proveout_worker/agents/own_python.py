"""Proveout's own Python, lent to sandboxes so that the machine needs no other."""

import importlib.util
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

_INSIDE = Path(__file__).with_name("inside")


def python_folders() -> list[str]:
    # Python's own prefix may be ~/.local, so there only the parts that are Python's are named.
    if Path(sys.base_prefix) != Path.home() / ".local":
        return [sys.base_prefix]
    return [str(Path(importlib.__file__ or "").parents[1]), str(Path(sys.executable).resolve())]


def inside_folders() -> tuple[str, ...]:
    """What a sandbox must show for `inside_line` to work."""
    environment = sys.prefix if sys.prefix != sys.base_prefix else sys.executable
    return (environment, *python_folders(), _packages(), str(_INSIDE))


def inside_line(module: str, *arguments: str) -> str:
    """Starts one of the programs in `inside`, deaf to whatever Python settings the sandbox has."""
    start = f"import sys; sys.path += sys.argv[1:3]; import {module}; sys.exit({module}.main(*sys.argv[3:]))"
    return lent_line((sys.executable, "-I", "-c", start, _packages(), str(_INSIDE), *arguments), is_python=True)


def lent_line(words: Sequence[str], *, is_python: bool) -> str:
    """For a command whose paths are this machine's. A container has them elsewhere, and says so in two variables."""
    placed = (f'"$PROVEOUT_LENT"{shlex.quote(word)}' if word.startswith("/") else shlex.quote(word) for word in words)
    return " ".join(("exec", *(["$PROVEOUT_LOADER"] if is_python else []), *placed))


def _packages() -> str:
    sdk = importlib.util.find_spec("openai")
    assert sdk and sdk.origin
    return str(Path(sdk.origin).parents[1])
