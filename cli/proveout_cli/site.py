"""Where a command finds the log and the blobs. Made before the heavy imports, so the server starts meanwhile."""

import getpass
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from proveout.errors import InputError
from proveout.home import Home
from proveout_cli.private_server import Address, PrivateServer

if TYPE_CHECKING:
    from proveout.blobs import BlobStore


class Site(AbstractContextManager["Site"]):
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = environment
        self.home = Home.from_environment(environment)
        self.actor = _user_name()
        self._url = environment.get("PROVEOUT_NATS_URL")
        self.server = None if self._url else PrivateServer(self.home)

    def __exit__(self, *_: object) -> None:
        if self.server:
            self.server.close()

    def address(self) -> Address:
        return self.server.address() if self.server else Address(self._url or "", None)

    @property
    def read_model(self) -> Path:
        if self._url is None or self.server:
            return self.home.read_model
        from proveout.blobs import digest_of

        self.home.root.mkdir(0o700, parents=True, exist_ok=True)
        return self.home.read_model.with_stem(f"read-model-{digest_of(self._url.encode())[:12]}")

    @cached_property
    def blobs(self) -> "BlobStore":
        from obstore.exceptions import BaseError

        from proveout.blobs import BlobStore

        try:
            return BlobStore.at(self.environment.get("PROVEOUT_BLOB_URL") or self.home.blobs)
        except (BaseError, ValueError) as error:
            raise InputError(f"PROVEOUT_BLOB_URL: {str(error).splitlines()[0]}") from None

    def sync(self) -> None:
        """Call before a result is shown. Blobs first, since events name them."""
        self.blobs.sync()
        if self.server:
            self.server.sync()


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
