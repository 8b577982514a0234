"""A sandbox's workspace and HOME as folders on this machine: the real ones, or the mirror of a container's."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from proveout.blobs import BlobStore
from proveout.ids import Digest
from proveout.trees import Entry, Tree, list_folder, overlay, restore_tree, store_files, store_tree, write_tree
from proveout_worker.sandbox.file_work import file_work, is_light_folder, is_light_tree
from proveout_worker.sandbox.scratch import Scratch, copy_file, copy_folder


@dataclass
class _KeptHome:
    """Shared by a sandbox and its forks, the last of which gives it back."""

    folder: str
    users: int = 1


class Folders:
    def __init__(self, scratch: Scratch, blobs: BlobStore) -> None:
        self._scratch, self._blobs = scratch, blobs
        self._all = [scratch.new_folder() for _ in range(3)]
        self.workspace, self.home, self.tmp = self._all
        self._kept_home: _KeptHome | None = None

    @property
    def has_installs(self) -> bool:
        return any(os.path.lexists(f"{self.home}/.local/{name}") for name in ("bin", "lib"))

    async def fill(self, workspace: Tree) -> None:
        light = self._blobs.is_local and is_light_tree(workspace)
        await self._fill(lambda: restore_tree(workspace, self.workspace, self._blobs), light=light)

    async def furnish(self, home: Tree) -> None:
        await file_work(lambda: restore_tree(home, self.home, self._blobs))

    async def snapshot(self) -> tuple[Tree, Digest]:
        def store() -> tuple[Tree, Digest]:
            tree = store_files(self.workspace, list_folder(self.workspace, unlock=True), self._blobs)
            return tree, store_tree(tree, self._blobs)

        return await file_work(store, light=self._blobs.is_local and is_light_folder(self.workspace))

    async def keep_home(self) -> None:
        kept = self._kept_home = _KeptHome(self._scratch.new_folder())
        await file_work(lambda: copy_folder(self.home, kept.folder))

    async def fork(self, keep: Tree, upper: Tree, installed: Callable[[str], bool]) -> "Folders":
        fork, merged = Folders(self._scratch, self._blobs), overlay(keep, upper)

        def write_file(path: str, entry: Entry, file: BinaryIO) -> None:
            if path in upper:
                file.writelines(self._blobs.stream(entry.digest))
            else:
                copy_file(f"{self.workspace}/{path}", entry, file.fileno())

        def copy() -> None:
            write_tree(merged, fork.workspace, write_file)
            if has_home:
                self._copy_home(fork.home, installed)

        if kept := self._kept_home:
            fork._kept_home, kept.users = kept, kept.users + 1
        has_home = self._kept_home is not None or os.path.lexists(f"{self.home}/.local")
        await fork._fill(copy, light=self._blobs.is_local and not has_home and is_light_tree(merged))
        return fork

    async def give_back(self) -> None:
        folders, self._all = self._all, []
        if kept := self._kept_home:
            self._kept_home, kept.users = None, kept.users - 1
            folders += [kept.folder] * (not kept.users)
        await file_work(lambda: self._scratch.give_back(folders), light=all(map(is_light_folder, folders)))

    async def _fill(self, work: Callable[[], None], *, light: bool) -> None:
        try:
            await file_work(work, light=light)
        except BaseException:
            await self.give_back()
            raise

    def _copy_home(self, target: str, installed: Callable[[str], bool]) -> None:
        local = f"{self.home}/.local"
        kept_folder = self._kept_home.folder if self._kept_home else None
        kept = list_folder(kept_folder, unlock=True) if kept_folder else {}
        added = list_folder(self.home, lambda path: not f"{path}/".startswith(f"{local}/"), unlock=True)
        added = {
            path: entry
            for path, entry in added.items()
            if entry.kind == "folder" or installed(path.removeprefix(".local/"))
        }

        def write_file(path: str, entry: Entry, file: BinaryIO) -> None:
            copy_file(f"{kept_folder if path in kept else self.home}/{path}", entry, file.fileno())

        write_tree(overlay(added, kept), target, write_file)
