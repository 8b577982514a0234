"""The paths that a command names through `@scenario/`."""

import os
import re

_MENTION = re.compile(r"""(["'])@scenario/([^"']+)\1|@scenario/((?:\\.|[^\s"';|&<>()`])+)""")


def mentioned_in(command: str) -> list[str]:
    """One with a wildcard or a variable names its folder, and a bare `@scenario` names `.`."""
    written = (quoted or re.sub(r"\\(.)", r"\1", bare) for _, quoted, bare in _MENTION.findall(command))
    names = [os.path.normpath(re.sub(r"[^/]*[*?\[{$].*", "", path) or ".") for path in written]
    return [*names, "."] if re.search(r"@scenario(?![\w/-])", command) else names
