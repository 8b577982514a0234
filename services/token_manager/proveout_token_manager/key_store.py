"""Keys that `proveout keys add` keeps in the home, encrypted with a master key that is kept outside it."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from proveout.errors import InputError, suggest
from proveout.home import Home, sync_to_disk, write_private
from proveout.profile import Provider
from proveout_token_manager.sources import values_of

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

MASTER_SETTING = "PROVEOUT_MASTER_KEY"


class StoredKey(Struct, kw_only=True):
    """Encrypted whole, so that nobody without the master key can point it at another origin."""

    value: str
    provider: Provider
    bearer: bool = False
    disabled: bool = False


def master_key_file(environment: Mapping[str, str]) -> Path:
    folder = environment.get("XDG_CONFIG_HOME") or Path(environment.get("HOME") or Path.home()) / ".config"
    return Path(folder) / "proveout" / "master.key"


class KeyStore:
    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        self._path = home.keys
        self._environment = environment

    def read(self) -> dict[str, StoredKey]:
        """By label."""
        if not self._path.exists():
            return {}
        from cryptography.fernet import InvalidToken

        try:
            return msgspec.json.decode(
                self._cipher(create=False).decrypt(self._path.read_bytes()), type=dict[str, StoredKey]
            )
        except InvalidToken:
            raise self._locked_out("this master key does not open it") from None

    @contextmanager
    def editing(self) -> Iterator[dict[str, StoredKey]]:
        with open(f"{self._path}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            keys = self.read()
            yield keys
            _replace(self._path, self._cipher(create=True).encrypt(msgspec.json.encode(keys)).decode())

    def _cipher(self, *, create: bool) -> "Fernet":
        from cryptography.fernet import Fernet

        master = next(iter(values_of(MASTER_SETTING, self._environment).values()), None)
        if master is None:
            file = master_key_file(self._environment)
            if not file.exists():
                if not create:
                    raise self._locked_out(f"{file} is missing")
                file.parent.mkdir(0o700, parents=True, exist_ok=True)
                with open(f"{file}.lock", "w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    if not file.exists():
                        _replace(file, Fernet.generate_key().decode())
            master = file.read_text()
        try:
            return Fernet(master.strip())
        except ValueError:
            raise InputError(f"{MASTER_SETTING} should be 32 random bytes in base64: openssl rand -base64 32") from None

    def _locked_out(self, reason: str) -> InputError:
        return InputError(
            f"cannot read the stored keys in {self._path}: {reason}. "
            f"Set {MASTER_SETTING} to the key that they were stored with, or delete that file and add them again."
        )


def named(label: str, keys: Mapping[str, StoredKey]) -> StoredKey:
    if label not in keys:
        # What was typed is not repeated, since people paste the key itself here.
        raise InputError(f"no stored key has that label. {suggest(label, keys)}")
    return keys[label]


def _replace(path: Path, text: str) -> None:
    write_private(draft := path.with_name(f"{path.name}.new"), text)
    sync_to_disk(draft)
    os.replace(draft, path)
    sync_to_disk(path.parent)
