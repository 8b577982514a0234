"""Agents that come from npm, installed once into a cache with a Node that can run them."""

import fcntl
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from proveout.agents import NpmPackage
from proveout.errors import InputError, ProveoutError
from proveout.programs import run_program
from proveout.text import one_line

_WAIT_SECONDS = 1800
_CONDA_TOOLS = ("micromamba", "mamba", "conda")
_COMPLETE = ".proveout-complete"


@dataclass(frozen=True)
class Installed:
    node: Path
    script: Path
    folders: tuple[Path, ...]


@dataclass(frozen=True)
class Installer:
    cache: Path
    environment: Mapping[str, str]
    announce: Callable[[str], None]
    _installed: dict[tuple[str, str], Installed] = field(default_factory=dict)

    def install(self, package: NpmPackage, version: str) -> Installed:
        if (package.name, version) not in self._installed:
            node = self._node(package)
            folder = self.cache / "agents" / f"{package.program}-{version}"
            # No package's install script runs: this is outside any sandbox.
            npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
            self._once(folder, f"{package.name}@{version}", [*npm, f"{package.name}@{version}"], node.parent)
            libraries = node.parents[1] if node.is_relative_to(self.cache) else node
            script = (folder / "node_modules/.bin" / package.program).resolve()
            self._installed[package.name, version] = Installed(node, script, (folder, libraries))
        return self._installed[package.name, version]

    def _node(self, package: NpmPackage) -> Path:
        path, minimum = self.environment.get("PATH"), package.minimum_node
        if on_path := shutil.which("node", path=path):
            # By asking, since what is on PATH may be a version manager's shim.
            answer = self._run([on_path, "-p", "process.versions.node + ' ' + process.execPath"]).stdout
            if (found := re.fullmatch(r"(\d+)\S* (.+)\n", answer)) and int(found[1]) >= minimum:
                return Path(found[2])
        folder = self.cache / f"node-{minimum}"
        conda = next(filter(None, (shutil.which(tool, path=path) for tool in _CONDA_TOOLS)), None)
        if conda is None and not (folder / _COMPLETE).exists():
            raise InputError(
                f"{package.program} needs Node {minimum} or later. Put it on PATH, "
                "or put micromamba there and Proveout will fetch Node from conda-forge."
            )
        create = [conda or "", "create", "--quiet", "--yes", "--prefix", str(folder), "--override-channels"]
        self._once(folder, "Node", [*create, "--channel", "conda-forge", f"nodejs>={minimum},<{minimum + 3}"])
        return folder / "bin/node"

    def _once(self, folder: Path, name: str, command: list[str], first_on_path: Path | None = None) -> None:
        if (folder / _COMPLETE).exists():
            return
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (folder / _COMPLETE).exists():
                return
            self.announce(f"Installing {name} into {folder} (only this once)")
            shutil.rmtree(folder, ignore_errors=True)
            done = self._run(command, first_on_path)
            if done.returncode:
                raise ProveoutError(f"could not install {name}: {one_line(done.stderr or done.stdout, 600)}")
            (folder / _COMPLETE).touch()

    def _run(self, command: list[str], first_on_path: Path | None = None) -> subprocess.CompletedProcess[str]:
        environment = dict(self.environment)
        if first_on_path:
            environment["PATH"] = f"{first_on_path}:{environment.get('PATH', '')}"
        try:
            return run_program(command, environment, _WAIT_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ProveoutError(f"could not run {command[0]}: {error}") from None
