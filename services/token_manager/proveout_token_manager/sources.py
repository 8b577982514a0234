"""Keys and secrets from the environment, and from files that are mounted for them."""

from collections.abc import Mapping
from pathlib import Path

from proveout.errors import InputError

_MAX_BYTES = 1 << 16


def values_of(name: str, environment: Mapping[str, str]) -> dict[str, str]:
    """By label: the variable NAME, and the file or the folder of files that NAME_FILE names."""
    found = {name: environment.get(name, "")}
    if place := environment.get(f"{name}_FILE"):
        path = Path(place)
        try:
            # Kubernetes keeps its own bookkeeping in a mounted Secret under names that start with dots.
            files = (
                sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
                if path.is_dir()
                else [path]
            )
            for file in files:
                with file.open(encoding="utf-8-sig") as opened:
                    found[f"{name}_FILE:{file.name}"] = opened.read(_MAX_BYTES)
        except (OSError, UnicodeDecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"{name}_FILE: cannot read {path}: {reason}.") from None
    return {label: value.strip() for label, value in found.items() if value.strip()}


def checked_for_header(label: str, value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{label} holds a line break or another character that cannot go in a header.")
    return value
