"""Where Proveout keeps things on this machine."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        if chosen := environment.get("PROVEOUT_HOME"):
            return cls(Path(chosen).expanduser().resolve())
        import platformdirs

        return cls(platformdirs.user_data_path("proveout").resolve())

    @property
    def server(self) -> Path:
        """The private server's locks, address and log."""
        return self.root / "server"

    @property
    def store(self) -> Path:
        """The private server's JetStream files: the event log itself."""
        return self.root / "log"

    @property
    def blobs(self) -> Path:
        return self.root / "blobs"

    @property
    def read_model(self) -> Path:
        return self.root / "read-model.sqlite"

    @property
    def prices(self) -> Path:
        return self.root / "prices.yaml"

    @property
    def keys(self) -> Path:
        """Stored keys, encrypted with a master key that is kept elsewhere."""
        return self.root / "keys"

    @property
    def scratch(self) -> Path:
        """The folders of running sandboxes."""
        return self.root / "scratch"


def cache_folder(environment: Mapping[str, str]) -> Path:
    """Downloads that every home may share, such as installed agents."""
    if chosen := environment.get("PROVEOUT_CACHE"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("proveout").resolve()


def sync_to_disk(path: Path | str) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_private(path: Path, text: str) -> None:
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
