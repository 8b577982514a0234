"""`env`, which scenarios and profiles both have."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from proveout.definitions.document import Document
from proveout.variables import SANDBOX_VARIABLES, references

MAX_TEXT_BYTES = 120_000
"""Linux takes at most 128 KiB in one argument or variable."""


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        # The text is not repeated, since people paste keys here.
        raise ValueError("it should be the name of a variable: letters, digits and underscores")
    return name


def fits_in_a_variable(text: str) -> str:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"it is longer than {MAX_TEXT_BYTES:,} bytes. Put the bulk in a file of the fixture")
    return text


VariableName = Annotated[str, AfterValidator(_variable_name)]
Env = dict[VariableName, Annotated[str, BeforeValidator(lambda value: value or ""), AfterValidator(fits_in_a_variable)]]


def check_references(document: Document, env: Mapping[str, str], inherited: Iterable[str] = ()) -> None:
    known = set(inherited)
    for name, value in env.items():
        require_known(document, value, known, "env", name)
        known.add(name)


def require_known(document: Document, text: str, known: Container[str], *location: str | int) -> None:
    for reference in references(text):
        if reference not in known and reference not in SANDBOX_VARIABLES:
            raise document.error(
                f"${{{reference}}} is not a variable of the sandbox, and your own variables never enter it. "
                f"Set it in 'secrets' or earlier in 'env', or write $${{{reference}}} for the text itself.",
                *location,
            )
