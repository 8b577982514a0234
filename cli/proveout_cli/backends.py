"""The sandbox backends, each made when a run first needs it."""

import platform
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

import proveout_suites
from proveout.blobs import digest_of
from proveout.records import Records
from proveout_cli.site import Site
from proveout_token_manager.key_store import master_key_file
from proveout_worker.sandbox.interface import Backend
from proveout_worker.sandbox.local import LocalBackend

_KEY_FILE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)_FILE$")


@dataclass
class Backends:
    site: Site
    records: Records
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)
    _made: dict[str, Backend] = field(default_factory=dict)

    def __call__(self, name: str) -> Backend:
        if name not in self._made:
            self._made[name] = self._local() if name == "local" else self._docker()
            self.closing.push_async_callback(self._made[name].close)
        return self._made[name]

    def _local(self) -> Backend:
        site = self.site
        return LocalBackend(site.home.scratch, site.blobs, site.environment, _private(site))

    def _docker(self) -> Backend:
        from proveout_worker.sandbox.docker.backend import DockerBackend
        from proveout_worker.sandbox.docker.engine import Ownership

        site, records = self.site, self.records
        log = site.environment.get("PROVEOUT_NATS_URL") or f"{platform.node()} {site.home.root}"
        owner = Ownership(digest_of(log.encode(errors="replace"))[:16], records.log.owner, records.leases.held)
        return DockerBackend(site.home.scratch, site.blobs, site.environment, _private(site), owner)


def _private(site: Site) -> list[Path]:
    private = [site.home.root, Path(proveout_suites.__file__).parent, master_key_file(site.environment).parent]
    private += [Path(place) for name, place in site.environment.items() if place and _KEY_FILE.search(name)]
    if (blob_url := site.environment.get("PROVEOUT_BLOB_URL", "")).startswith("file://"):
        private.append(Path(blob_url.removeprefix("file://")))
    return private
