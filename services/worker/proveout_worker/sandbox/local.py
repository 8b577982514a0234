"""The `local` backend: bubblewrap, with this machine's own toolchains."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from proveout.blobs import BlobStore
from proveout.ids import Digest
from proveout.trees import (
    Entry,
    Tree,
    list_folder,
    load_tree,
    overlay,
    restore_tree,
    store_files,
    store_tree,
    write_tree,
)
from proveout.variables import CA_VARIABLES
from proveout_worker.sandbox.cell import Cell, program
from proveout_worker.sandbox.file_work import file_work, is_light_folder, is_light_tree
from proveout_worker.sandbox.interface import HOME, WORKSPACE, Command, Process, SandboxSpec, Sink
from proveout_worker.sandbox.process import LocalProcess, keep_inherited_descriptors_out
from proveout_worker.sandbox.scratch import Scratch, copy_file, copy_folder
from proveout_worker.sandbox.toolchains import find_toolchains
from proveout_worker.sandbox.view import HOSTNAME, USER_ID, View, write_etc

_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"),
    *("--uid", USER_ID, "--gid", USER_ID, "--hostname", HOSTNAME, "--chdir", WORKSPACE),
)


@dataclass
class _Block:
    """Cells that show the same view and listen on the same ports."""

    view: View
    arguments: list[str]
    idle: list[Cell] = field(default_factory=list)


@dataclass
class _KeptHome:
    """Shared by a sandbox and its forks, the last of which gives it back."""

    folder: str
    users: int = 1


class LocalBackend:
    name = "local"

    def __init__(self, scratch: Path, blobs: BlobStore, environment: Mapping[str, str], private: Iterable[Path]):
        """`private` holds what no run may see, whatever its scenario."""
        program("bwrap")
        keep_inherited_descriptors_out()
        self.blobs = blobs
        self.scratch = Scratch(scratch)
        user_home = Path(environment.get("HOME") or Path.home())
        self.toolchains = find_toolchains(environment, user_home)
        self._private = {path.resolve() for path in (*private, scratch, user_home)}
        self.view_root = Path(self.scratch.new_folder())
        self._etc = self.scratch.root / "etc"
        trusted = environment.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile
        self._trusted = Path(trusted).read_bytes() if trusted and Path(trusted).is_file() else b""
        write_etc(self._etc)
        self._envs: dict[str, Mapping[str, str]] = {}
        self._blocks: dict[object, _Block] = {}
        self._trees: dict[Digest, asyncio.Task[str]] = {}

    async def start(self, spec: SandboxSpec) -> "LocalSandbox":
        sandbox = LocalSandbox(self, spec, self._block(spec))
        light = self.blobs.is_local and is_light_tree(spec.workspace)
        await sandbox.fill(lambda: restore_tree(spec.workspace, sandbox.workspace, self.blobs), light=light)
        return sandbox

    async def close(self) -> None:
        for block in self._blocks.values():
            while block.idle:
                await block.idle.pop().close()
        await asyncio.gather(*self._trees.values(), return_exceptions=True)
        self.scratch.close()

    def env_trusting(self, authority: str) -> Mapping[str, str]:
        if authority not in self._envs:
            bundle = f"proveout/ca-{len(self._envs)}.pem"
            (self._etc / bundle).write_bytes(b"%s\n%s" % (self._trusted, authority.encode()))
            self._envs[authority] = {**self.toolchains.env, **dict.fromkeys(CA_VARIABLES, f"/etc/{bundle}")}
        return self._envs[authority]

    async def folder_of(self, tree: Digest) -> str:
        """Written once, since every sandbox gets it read-only."""

        def write() -> str:
            folder = self.scratch.new_folder()
            restore_tree(load_tree(tree, self.blobs), folder, self.blobs)
            return folder

        if tree not in self._trees:
            self._trees[tree] = asyncio.create_task(asyncio.to_thread(write))
        return await asyncio.shield(self._trees[tree])

    def _block(self, spec: SandboxSpec) -> _Block:
        key = (spec.private_paths, spec.programs, spec.host_ports)
        if key not in self._blocks:
            shown = (*self.toolchains.shown, *map(Path, spec.programs))
            view = View.plan(shown, (*self._private, *map(Path, spec.private_paths)))
            self._blocks[key] = _Block(view, list(view.arguments(self.view_root, self._etc)))
        return self._blocks[key]


class LocalSandbox:
    def __init__(self, backend: LocalBackend, spec: SandboxSpec, block: _Block) -> None:
        self._backend = backend
        self._spec = spec
        self._block = block
        self._folders = [backend.scratch.new_folder() for _ in range(3)]
        self.workspace, self._home, self._tmp = self._folders
        self._kept_home: _KeptHome | None = None
        self._cell: Cell | None = None
        self._processes: list[LocalProcess] = []

    @property
    def env(self) -> Mapping[str, str]:
        return self._backend.env_trusting(self._spec.authority)

    async def fill(self, work: Callable[[], None], *, light: bool) -> None:
        try:
            await file_work(work, light=light)
        except BaseException:
            await self.stop()
            raise

    async def furnish(self, home: Tree) -> None:
        await file_work(lambda: restore_tree(home, self._home, self._backend.blobs))

    async def spawn(self, command: Command, stdout: Sink, stderr: Sink) -> Process:
        root = self._backend.view_root
        options = [
            *_ISOLATION,
            *("--dev-bind", str(root), "/", "--proc", "/proc", "--tmpfs", "/dev/shm"),
            *("--ro-bind" if command.read_only_workspace else "--bind", self.workspace, WORKSPACE),
            *("--bind", self._home, HOME, "--bind", self._tmp, "/tmp"),
        ]
        for path in self._block.view.under_writable:
            options += ("--ro-bind", f"{root}{path}", str(path))
        if command.trees:
            options += ("--tmpfs", "/proveout")
            for place, tree in command.trees.items():
                options += ("--ro-bind", await self._backend.folder_of(tree), place)
            options += ("--remount-ro", "/proveout")
        if self._cell is None:
            self._cell = (
                self._block.idle.pop()
                if self._block.idle
                else await Cell.create(root, self._block.arguments, self._spec.host_ports)
            )
            self._cell.to_gateway = self._spec.to_gateway
        self._processes.append(process := LocalProcess(self._cell.enter, options, command, stdout, stderr))
        return process

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[None]:
        try:
            for process in self._processes:
                await process.pause()
            yield
        finally:
            for process in self._processes:
                process.resume()

    async def connect(self, port: int) -> socket.socket:
        if self._cell is None:
            raise ConnectionRefusedError
        connection = await self._cell.new_socket()
        try:
            await asyncio.get_running_loop().sock_connect(connection, ("127.0.0.1", port))
        except BaseException:
            connection.close()
            raise
        return connection

    async def snapshot(self) -> tuple[Tree, Digest]:
        def store() -> tuple[Tree, Digest]:
            tree = store_files(self.workspace, list_folder(self.workspace, unlock=True), self._backend.blobs)
            return tree, store_tree(tree, self._backend.blobs)

        return await file_work(store, light=self._backend.blobs.is_local and is_light_folder(self.workspace))

    async def keep_home(self) -> None:
        kept = self._kept_home = _KeptHome(self._backend.scratch.new_folder())
        await file_work(lambda: copy_folder(self._home, kept.folder))

    async def fork(self, keep: Tree, upper: Tree, installed: Callable[[str], bool]) -> "LocalSandbox":
        fork, merged = LocalSandbox(self._backend, self._spec, self._block), overlay(keep, upper)

        def write_file(path: str, entry: Entry, file: BinaryIO) -> None:
            if path in upper:
                file.writelines(self._backend.blobs.stream(entry.digest))
            else:
                copy_file(f"{self.workspace}/{path}", entry, file.fileno())

        def copy() -> None:
            write_tree(merged, fork.workspace, write_file)
            if has_home:
                self._copy_home(fork._home, installed)

        if kept := self._kept_home:
            fork._kept_home, kept.users = kept, kept.users + 1
        has_home = self._kept_home is not None or os.path.lexists(f"{self._home}/.local")
        light = self._backend.blobs.is_local and not has_home and is_light_tree(merged)
        await fork.fill(copy, light=light)
        return fork

    def _copy_home(self, target: str, installed: Callable[[str], bool]) -> None:
        local = f"{self._home}/.local"
        kept_folder = self._kept_home.folder if self._kept_home else None
        kept = list_folder(kept_folder, unlock=True) if kept_folder else {}
        added = list_folder(self._home, lambda path: not f"{path}/".startswith(f"{local}/"), unlock=True)
        added = {
            path: entry
            for path, entry in added.items()
            if entry.kind == "folder" or installed(path.removeprefix(".local/"))
        }

        def write_file(path: str, entry: Entry, file: BinaryIO) -> None:
            copy_file(f"{kept_folder if path in kept else self._home}/{path}", entry, file.fileno())

        write_tree(overlay(added, kept), target, write_file)

    async def stop(self) -> None:
        while self._processes:
            await self._processes.pop().kill()
        if cell := self._cell:
            self._cell = cell.to_gateway = None
            if cell.is_untouched():
                self._block.idle.append(cell)
            else:
                await cell.close()
        folders, self._folders = self._folders, []
        if kept := self._kept_home:
            self._kept_home, kept.users = None, kept.users - 1
            folders += [kept.folder] * (not kept.users)
        await file_work(lambda: self._backend.scratch.give_back(folders), light=all(map(is_light_folder, folders)))
