"""Sandboxes as containers. Each has a mirror of its folders on this machine, for snapshots and forks."""

import asyncio
import itertools
import platform
import socket
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from proveout.blobs import BlobStore
from proveout.ids import Digest
from proveout.questions import GATEWAY_PORT
from proveout.trees import Tree, load_tree, restore_tree
from proveout.variables import CA_VARIABLES
from proveout_worker.sandbox.docker.binaries import START_BYTES, platform_of
from proveout_worker.sandbox.docker.engine import Engine, Image, Ownership, asking
from proveout_worker.sandbox.docker.lending import LENT, LOADER, RESIDENT, Loan
from proveout_worker.sandbox.docker.link import Link
from proveout_worker.sandbox.docker.process import DockerProcess
from proveout_worker.sandbox.file_work import file_work
from proveout_worker.sandbox.folders import Folders
from proveout_worker.sandbox.interface import (
    FILES,
    HOME,
    WORKSPACE,
    Command,
    Process,
    SandboxError,
    SandboxSpec,
    Sink,
    all_paused,
)
from proveout_worker.sandbox.scratch import Scratch, remove
from proveout_worker.sandbox.toolchains import trusted_certificates
from proveout_worker.sandbox.view import HOSTNAME, MADE_FOR_ETC

_BUNDLE = "/proveout/ca.pem"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_OUR_PLATFORM = f"linux/{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(platform.machine(), platform.machine()) }"
_CREATE_SECONDS = 120
_SHARED_MEMORY_BYTES = 8 << 30
# The resident's. Commands run as another user, with none.
_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"]


class DockerBackend:
    name = "docker"

    def __init__(
        self, scratch: Path, blobs: BlobStore, environment: Mapping[str, str], private: Iterable[Path], owner: Ownership
    ) -> None:
        self.blobs, self.scratch = blobs, Scratch(scratch)
        self.engine = Engine(self.scratch, blobs, owner)
        self.trusted = trusted_certificates(environment).decode(errors="replace")
        self._private = {path.resolve() for path in private}

    async def start(self, spec: SandboxSpec) -> "DockerSandbox":
        image = await self.engine.image(spec.container)
        if image.platform != _OUR_PLATFORM:
            raise SandboxError(
                f"{image.name} is for {image.platform}, and this machine lends it programs for {_OUR_PLATFORM}"
            )
        loan = Loan(spec.programs, frozenset((*self._private, *map(Path, spec.private_paths))))
        volume = await self.engine.volume(loan, image)
        await (folders := Folders(self.scratch, self.blobs)).fill(spec.workspace)
        return DockerSandbox(self, spec, image, volume, folders)

    async def close(self) -> None:
        await self.engine.close()
        self.scratch.close()


class DockerSandbox:
    """Its container is made for its first command."""

    def __init__(self, backend: DockerBackend, spec: SandboxSpec, image: Image, volume: str, folders: Folders) -> None:
        self.ran_out_of_memory = False
        self._backend, self._spec, self._image, self._volume, self._folders = backend, spec, image, volume, folders
        self._link: Link | None = None
        self._spawning = asyncio.Lock()
        self._numbers = itertools.count()
        self._processes: list[DockerProcess] = []
        self._shown = Counter[str]()
        self._is_read_only = False

    @property
    def env(self) -> Mapping[str, str]:
        lent = {"PROVEOUT_LENT": LENT, "PROVEOUT_LOADER": " ".join(LOADER)}
        return {"PATH": _PATH, **self._image.env, **dict.fromkeys(CA_VARIABLES, _BUNDLE), **lent}

    @property
    def has_installs(self) -> bool:
        return self._folders.has_installs

    async def furnish(self, home: Tree) -> None:
        await self._folders.furnish(home)

    async def spawn(self, command: Command, stdout: Sink, stderr: Sink) -> Process:
        async def on_end(starved: bool) -> None:
            self.ran_out_of_memory = starved
            async with self._spawning:
                # The profile's files are every command's, and stay.
                for place in command.trees.keys() - {FILES}:
                    self._shown[place] -= 1
                    if not self._shown[place]:
                        await link.ask("remove", folder=place)

        async with self._spawning:
            link, number = self._link or await self._start(), next(self._numbers)
            for place, tree in command.trees.items():
                if not self._shown[place]:
                    await self._show(link, place, tree)
                self._shown[place] += 1
            if command.read_only_workspace and not self._is_read_only:
                # Taking it over changes modes, so the mirror is brought up to date for the last time.
                await self._mirror(WORKSPACE, self._folders.workspace)
                await link.ask("take_over", folder=WORKSPACE)
                self._is_read_only = True
            try:
                connection = await link.open(
                    "run", number=number, line=command.line, env=dict(command.env), folder=WORKSPACE
                )
            except OSError:
                raise link.broke() from None
        self._processes.append(
            process := DockerProcess(link, number, connection, command.stdin, (stdout, stderr), on_end)
        )
        return process

    def frozen(self) -> AbstractAsyncContextManager[None]:
        return all_paused(self._processes)

    async def connect(self, port: int) -> socket.socket:
        if self._link is None:
            raise ConnectionRefusedError
        return await self._link.open("connect", port=port)

    async def snapshot(self) -> tuple[Tree, Digest]:
        if not self._is_read_only:
            await self._mirror(WORKSPACE, self._folders.workspace)
        return await self._folders.snapshot()

    async def keep_home(self) -> None:
        await self._mirror(HOME, self._folders.home)
        await self._folders.keep_home()

    async def fork(self, keep: Tree, upper: Tree, installed: Callable[[str], bool]) -> "DockerSandbox":
        """`keep` is a part of the latest snapshot."""
        await self._mirror(f"{HOME}/.local", f"{self._folders.home}/.local")
        folders = await self._folders.fork(keep, upper, installed)
        return DockerSandbox(self._backend, self._spec, self._image, self._volume, folders)

    async def stop(self) -> None:
        if link := self._link:
            self._link = None
            await link.stop()
        while self._processes:
            await self._processes.pop().kill()
        await self._folders.give_back()

    async def _mirror(self, folder: str, target: str) -> None:
        if self._link:
            await file_work(lambda: remove(target))
            await self._link.get(folder, target)

    async def _start(self) -> Link:
        spec, engine = self._spec, self._backend.engine
        async with asking("create a container", _CREATE_SECONDS):
            container = await (await engine.client()).containers.create(self._config())
        link = self._link = Link(container, spec.to_gateway)
        await link.start()
        files = {f"/etc/{name}": MADE_FOR_ETC[name] for name in ("passwd", "group", "gitconfig")}
        files["/etc/gitconfig"] += f"[safe]\n\tdirectory = {WORKSPACE}\n"
        files |= {
            "/etc/hosts": f"127.0.0.1 localhost {HOSTNAME}\n",
            _BUNDLE: f"{self._backend.trusted}\n{spec.authority}",
        }
        filled = await link.ask(
            "prepare", ports=[GATEWAY_PORT, *spec.host_ports], folders=[WORKSPACE, HOME], files=files
        )
        if WORKSPACE in filled:
            raise SandboxError(f"{self._image.name} has files in {WORKSPACE}. Move them to the scenario's fixture")
        if not await link.ask("exists", path="/bin/sh"):
            raise SandboxError(f"{self._image.name} has no /bin/sh")
        await link.ask("let_through", paths=[*spec.programs, *self.env["PATH"].split(":")])
        if (home := self._image.env.get("HOME", HOME)) != HOME and home.startswith(("/home/", "/root")):
            await link.ask("copy_for_agent", folder=home, to=HOME)
        for path in spec.binaries:
            with open(path, "rb") as file:
                await self._require_fit(link, f"the agent's {Path(path).name}", file.read(START_BYTES))
        await link.put(self._folders.workspace, WORKSPACE, is_the_agents=True)
        await link.put(self._folders.home, HOME, is_the_agents=True)
        return link

    def _config(self) -> dict[str, Any]:
        limits, memory = self._spec.container, (self._spec.container.memory_mb or 0) << 20
        return {
            "Image": self._image.id,
            "Entrypoint": RESIDENT,
            "Cmd": [],
            "User": "0:0",
            "WorkingDir": "/",
            "Hostname": HOSTNAME,
            "Labels": self._backend.engine.ownership.labels,
            "Healthcheck": {"Test": ["NONE"]},
            **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
            "HostConfig": {
                "NetworkMode": "none",
                "AutoRemove": True,
                "Init": False,
                "Binds": [f"{self._volume}:{LENT}:ro"],
                "LogConfig": {"Type": "none"},
                "CapDrop": ["ALL"],
                "CapAdd": _CAPABILITIES,
                "SecurityOpt": ["no-new-privileges"],
                "NanoCpus": round((limits.cpus or 0) * 1e9),
                "Memory": memory,
                "MemorySwap": memory,
                "ShmSize": memory or _SHARED_MEMORY_BYTES,
                "PidsLimit": limits.pids,
            },
        }

    async def _show(self, link: Link, place: str, digest: Digest) -> None:
        blobs, scratch = self._backend.blobs, self._backend.scratch
        tree, folder = load_tree(digest, blobs), scratch.new_folder()
        for path, entry in tree.items():
            if place == FILES and path.startswith("bin/") and entry.kind == "file":
                await self._require_fit(link, f"the profile's {path}", next(blobs.stream(entry.digest), b""))
        try:
            await file_work(lambda: restore_tree(tree, folder, blobs))
            await link.put(folder, place, is_the_agents=False)
        finally:
            await file_work(lambda: scratch.give_back([folder]))

    async def _require_fit(self, link: Link, what: str, start: bytes) -> None:
        image, built = self._image, platform_of(start)
        if built and built.name != image.platform:
            raise SandboxError(f"{what} was built for {built.name}, and {image.name} is {image.platform}")
        if built and built.loader and not await link.ask("exists", path=built.loader):
            raise SandboxError(
                f"{what} needs {built.loader}, which {image.name} lacks: it was built for another C library"
            )
