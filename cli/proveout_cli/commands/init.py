"""`proveout init`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import proveout_suites
from proveout.errors import InputError
from proveout_cli.terminal import say


def init(
    folder: Annotated[Path, Parameter(help="Where to write the example.")] = Path(),
    /,
    *,
    examples: Annotated[
        bool, Parameter(help="Write one scenario each for a CLI, an MCP server, a skill, a library and an API.")
    ] = False,
) -> None:
    origin = Path(proveout_suites.__file__).with_name("examples" if examples else "starter")
    files = {
        folder / source.relative_to(origin): source
        for source in sorted(origin.rglob("*"))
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

    def at(name: str) -> str:
        return shlex.quote(str(folder / name))

    say(f"\nNext:\n  proveout validate {at('scenarios')}")
    if not examples:
        say(f"  proveout run {at('scenarios')} -p {at('profiles/scripted.yaml')}")
    scenarios, profile = ("scenarios/cli", "cli") if examples else ("scenarios", "claude-code")
    say(f"  ANTHROPIC_API_KEY=... proveout run {at(scenarios)} -p {at(f'profiles/{profile}.yaml')}")
