"""`proveout init`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import proveout_suites
from proveout.errors import InputError
from proveout_cli.terminal import say

_STARTER = Path(proveout_suites.__file__).with_name("starter")


def init(folder: Annotated[Path, Parameter(help="Where to write the example.")] = Path(), /) -> None:
    files = {
        folder / source.relative_to(_STARTER): source
        for source in sorted(_STARTER.rglob("*"))
        if source.is_file() and "__pycache__" not in source.parts
    }
    if taken := next((target for target in files if target.exists() or target.is_symlink()), None):
        raise InputError(f"{taken} is already there, and nothing was written. Name another folder: proveout init DIR")
    try:
        for target, source in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
            say(f"wrote {target}")
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}.") from None
    scenarios, scripted, claude = (
        shlex.quote(str(folder / name)) for name in ("scenarios", "profiles/scripted.yaml", "profiles/claude-code.yaml")
    )
    say(f"\nNext:\n  proveout validate {scenarios}\n  proveout run {scenarios} -p {scripted}")
    say(f"  ANTHROPIC_API_KEY=... proveout run {scenarios} -p {claude}")
