"""A scenario's fixture, frozen without anything that the submission hides from agents."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from proveout.blobs import BlobStore
from proveout.definitions.folders import freeze_folder
from proveout.trees import Tree


@dataclass(frozen=True)
class Hidden:
    home: Path
    by_scenario: Mapping[Path, frozenset[Path]]
    """For each scenario file: itself, its folder, its verifier, its solution and its scripts."""

    @property
    def paths(self) -> set[Path]:
        return {path for paths in self.by_scenario.values() for path in paths}

    def within(self, root: Path) -> Callable[[str], bool]:
        """What to skip when `root` is frozen."""
        inside = {path for path in self._texts if path.startswith(f"{root}/")}
        # History would show what is hidden. A `.git` file only points at a repository that stays behind.
        history = [str(root / ".git")] if inside or (root / ".git").is_file() else []
        return {*inside, *history, str(self.home)}.__contains__

    @cached_property
    def _texts(self) -> list[str]:
        return list(map(str, self.paths))


def freeze_local(root: Path, blobs: BlobStore, hidden: Hidden) -> Tree:
    if root.is_dir():
        return freeze_folder(root, blobs, hidden.within(root))
    from proveout.definitions.archives import freeze_archive

    return freeze_archive(root, blobs)


def freeze_commit(url: str, ref: str, blobs: BlobStore, hidden: Hidden) -> Tree:
    from proveout.definitions.git import check_out, ever_held

    with tempfile.TemporaryDirectory(prefix="proveout-fixture-") as name:
        folder = Path(name)
        check_out(url, ref, folder)
        # The repository may be the very one that the scenarios are kept in, under whatever URL.
        tops = {
            file: next((top for top in file.parents if (top / ".git").exists()), None) for file in hidden.by_scenario
        }
        kept_in = {str(file.relative_to(top)): (file, top) for file, top in tops.items() if top}
        own = [kept_in[path] for path in ever_held(folder, list(kept_in))]
        copies = {
            file: frozenset(
                folder / path.relative_to(top) for path in hidden.by_scenario[file] if path.is_relative_to(top)
            )
            for file, top in own
        }
        return freeze_folder(folder, blobs, Hidden(hidden.home, copies).within(folder))
