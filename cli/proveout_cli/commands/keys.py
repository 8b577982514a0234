"""`proveout keys`."""

import getpass
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Annotated, Literal

from cyclopts import App, Parameter

from proveout.definitions.profile_file import checked_base_url
from proveout.errors import InputError
from proveout.events import KeyChanged
from proveout.home import Home
from proveout.profile import PROVIDER_DEFAULTS, Provider, ProviderKind
from proveout.questions import LentKey
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.redaction import MIN_SECRET_BYTES
from proveout_cli.connecting import read
from proveout_cli.exit_codes import ExitCode
from proveout_cli.options import AsJson
from proveout_cli.terminal import say, table
from proveout_token_manager.checking import check_key
from proveout_token_manager.key_store import KeyStore, StoredKey, named
from proveout_token_manager.sources import checked_for_header

keys = App(name="keys", help="Store provider keys, encrypted, and see whether they work.")
Label = Annotated[str, Parameter(help="The name that reports and the log know the key by.")]
_MAX_CHARACTERS = 1 << 16


@keys.command
def add(
    label: Label,
    /,
    *,
    provider: ProviderKind,
    base_url: Annotated[
        str | None, Parameter(help="The one place that it may be sent. By default, the provider's own.")
    ] = None,
    bearer: Annotated[bool, Parameter(help="It is a sign-in token, not an API key.")] = False,
) -> None:
    """Store a key. It is read from standard input, never from the command line."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,39}", label):
        raise InputError(
            "a label is at most 40 small letters, digits, dots and dashes. The key itself goes on standard input."
        )
    try:
        url = checked_base_url(base_url) if base_url else PROVIDER_DEFAULTS[provider].base_url
    except ValueError as error:
        raise InputError(f"--base-url: {error}.") from None
    typed = (
        getpass.getpass("Key: ")
        if sys.stdin.isatty()
        else sys.stdin.buffer.read(_MAX_CHARACTERS).decode("utf-8-sig", "replace")
    )
    value = checked_for_header("the key", typed.strip())
    if len(value) < MIN_SECRET_BYTES or value == label:
        raise InputError(
            f"give the key on standard input. It has at least {MIN_SECRET_BYTES} characters and is not its label."
        )

    def store(stored: dict[str, StoredKey]) -> None:
        if label in stored:
            raise InputError(f"there is a key '{label}' already. Remove it first, or choose another label.")
        stored[label] = StoredKey(value=value, provider=Provider(kind=provider, base_url=url), bearer=bearer)

    _change(label, "added", store)


@keys.command(name="list")
def list_keys(*, as_json: AsJson = False) -> None:
    """List the stored keys, without their values."""
    stored = _store().read()
    if as_json:
        listed = [
            {
                "label": label,
                "provider": key.provider.kind,
                "base_url": key.provider.url,
                "bearer": key.bearer,
                "disabled": key.disabled,
            }
            for label, key in stored.items()
        ]
        say(json.dumps({"keys": listed}, indent=2))
    elif stored:
        table(
            ("Label", "Provider", "Sent only to", "Kind", "State"),
            [
                (
                    label,
                    key.provider.kind,
                    key.provider.url,
                    "token" if key.bearer else "key",
                    "disabled" if key.disabled else "in use",
                )
                for label, key in stored.items()
            ],
        )
    else:
        say("No key is stored. Add one: proveout keys add LABEL --provider anthropic")


@keys.command
def check(
    label: Annotated[str | None, Parameter(help="By default, all that are in use.")] = None,
    /,
    *,
    as_json: AsJson = False,
) -> int:
    """Ask each key's provider for its list of models."""
    stored = _store().read()
    chosen = {label: named(label, stored)} if label else {name: key for name, key in stored.items() if not key.disabled}
    if not chosen:
        raise InputError("no stored key is in use. Add one: proveout keys add LABEL --provider anthropic")
    results = {
        name: check_key(key.provider, LentKey(label=name, value=key.value, bearer=key.bearer))
        for name, key in chosen.items()
    }
    if as_json:
        say(
            json.dumps(
                {"keys": [{"label": name, "ok": ok, "detail": detail} for name, (ok, detail) in results.items()]},
                indent=2,
            )
        )
    else:
        table(("Label", "Result"), [(name, detail) for name, (_, detail) in results.items()])
    verdicts = {ok for ok, _ in results.values()}
    return ExitCode.FAILED if False in verdicts else ExitCode.BROKE if None in verdicts else ExitCode.OK


@keys.command
def disable(label: Label, /) -> None:
    """Keep a key, but stop using it."""
    _change(label, "disabled", lambda stored: setattr(named(label, stored), "disabled", True))


@keys.command
def enable(label: Label, /) -> None:
    """Use a disabled key again."""
    _change(label, "enabled", lambda stored: setattr(named(label, stored), "disabled", False))


@keys.command
def remove(label: Label, /) -> None:
    """Delete a key."""
    _change(label, "removed", lambda stored: named(label, stored) and stored.pop(label))


def _store() -> KeyStore:
    return KeyStore(Home.from_environment(os.environ), os.environ)


def _change(
    label: str,
    change: Literal["added", "disabled", "enabled", "removed"],
    edit: Callable[[dict[str, StoredKey]], object],
) -> None:
    async def apply(records: Records, _: ReadModel) -> None:
        with _store().editing() as stored:
            edit(stored)
        await records.log.append(KeyChanged(label=label, change=change))

    read(apply)
    say(f"Key '{label}' {change}.")
