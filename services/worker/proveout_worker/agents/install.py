"""Agents from npm and PyPI, installed once into a cache with the Node or Python that they need."""

import fcntl
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path

from proveout.agents.entry import Package
from proveout.errors import InputError, ProveoutError
from proveout.profile import Profile
from proveout.programs import run_program
from proveout.text import one_line
from proveout_worker.agents.own_python import python_folders

_WAIT_SECONDS = 1800
_CONDA_TOOLS = ("micromamba", "mamba", "conda")
_COMPLETE = ".proveout-complete"
_NPM_INSTALL = ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
_PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input")
_NO_SUCH_VERSION = re.compile(r"ETARGET|No matching distribution found for (\S+)")


@dataclass(frozen=True)
class Installed:
    command: tuple[str, ...]
    folders: tuple[str, ...]


@dataclass(frozen=True)
class Installer:
    """It works outside any sandbox, so no package's install script is run."""

    cache: Path
    environment: Mapping[str, str]
    announce: Callable[[str], None]
    _installed: dict[Path, Installed] = field(default_factory=dict)

    def latest(self, package: Package) -> str:
        if package.registry == "npm":
            asked = self._run(package.name, ["npm", "view", "--json", package.name, "version"], self._node(package))
            return str(json.loads(asked))
        return str(json.loads(self._run(package.name, [*_PIP, "index", "versions", "--json", package.name]))["latest"])

    def install(self, package: Package, profile: Profile) -> Installed:
        """The folder is checked against the profile's versions, and made anew if it does not hold them."""
        wanted = {package.name: profile.agent_version or package.default_version, **profile.agent_packages}
        name = "+".join(f"{name.rpartition('/')[2]}-{version}" for name, version in wanted.items())
        folder = (
            self.cache / "agents" / (name if package.registry == "npm" else f"{name}+{sys.implementation.cache_tag}")
        )
        if folder not in self._installed:
            install = self._from_npm if package.registry == "npm" else self._from_pypi
            self._installed[folder] = install(package, wanted, folder)
        return self._installed[folder]

    def _from_npm(self, package: Package, wanted: Mapping[str, str], folder: Path) -> Installed:
        node, label = self._node(package), f"{package.name}@{wanted[package.name]}"

        def fetch(into: Path, dependencies: Mapping[str, str], *options: str) -> None:
            into.mkdir()
            # Without the overrides, an adapter would bring along another version of the agent for its own use.
            (into / "package.json").write_text(json.dumps({"dependencies": dependencies, "overrides": wanted}))
            self._run(label, [*_NPM_INSTALL, "--prefix", str(into), *options], node)

        def install() -> None:
            fetch(folder, wanted)
            for number, (path, changed) in enumerate(package.inner.items()):
                declared = json.loads((folder / path / "package.json").read_bytes())["dependencies"]
                # Apart, since the folder's own lock file and development tools are not wanted.
                fetch(apart := folder / f"inner-{number}", declared | dict(changed), "--legacy-peer-deps")
                (apart / "node_modules").rename(folder / path / "node_modules")

        def found() -> dict[str, str]:
            manifests = {name: folder / "node_modules" / name / "package.json" for name in wanted}
            return {name: json.loads(path.read_bytes())["version"] for name, path in manifests.items() if path.exists()}

        self._once(folder, label, install, lambda: _complaint(package, folder, wanted, found()))
        program = (_program(package, folder) or folder).resolve()
        with program.open("rb") as file:
            command = (
                (str(node), str(program))
                if b"node" in file.readline(100) or program.suffix == ".js"
                else (str(program),)
            )
        return Installed(command, (str(folder), str(node.parents[1] if node.is_relative_to(self.cache) else node)))

    def _from_pypi(self, package: Package, wanted: Mapping[str, str], folder: Path) -> Installed:
        python, label = folder / "bin/python", f"{package.name}=={wanted[package.name]}"

        def install() -> None:
            self._run(label, [sys.executable, "-m", "venv", "--without-pip", str(folder)])
            pins = (f"{name}=={version}" for name, version in wanted.items())
            self._run(label, [*_PIP, "--python", str(python), "install", "--quiet", "--only-binary", ":all:", *pins])

        def check() -> str | None:
            if not python.resolve().is_relative_to(Path(sys.base_prefix).resolve()):
                return "it was made with another Python"
            places = list(map(str, folder.glob("lib/*/site-packages")))
            found = {name: one.version for name in wanted for one in distributions(name=name, path=places)}
            return _complaint(package, folder, wanted, found)

        self._once(folder, label, install, check)
        return Installed((str(python), "-I", str(_program(package, folder))), (str(folder), *python_folders()))

    def _node(self, package: Package) -> Path:
        path, minimum = self.environment.get("PATH"), package.minimum_node
        if (on_path := shutil.which("node", path=path)) and shutil.which("npm", path=path):
            # By asking, since what is on PATH may be a version manager's shim.
            answer = run_program(
                [on_path, "-p", "process.versions.node + ' ' + process.execPath"], self.environment, 60
            )
            if (found := re.fullmatch(r"(\d+)\S* (.+)\n", answer.stdout)) and int(found[1]) >= minimum:
                return Path(found[2])
        folder = self.cache / f"node-{minimum}"

        def install() -> None:
            if (conda := next(filter(None, (shutil.which(tool, path=path) for tool in _CONDA_TOOLS)), None)) is None:
                raise InputError(
                    f"{package.name} needs Node {minimum} or later, with npm. Put them on PATH, "
                    "or put micromamba there and Proveout will fetch Node from conda-forge."
                )
            create = [conda, "create", "--quiet", "--yes", "--prefix", str(folder), "--override-channels"]
            self._run("Node", [*create, "--channel", "conda-forge", f"nodejs>={minimum},<{minimum + 3}"])

        self._once(folder, "Node", install, lambda: None if (folder / "bin/node").exists() else "it has no bin/node")
        return folder / "bin/node"

    def _once(self, folder: Path, label: str, install: Callable[[], None], check: Callable[[], str | None]) -> None:
        def is_there() -> bool:
            return (folder / _COMPLETE).exists() and not check()

        if is_there():
            return
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_there():
                return
            self.announce(f"Installing {label} into {folder} (only this once)")
            shutil.rmtree(folder, ignore_errors=True)
            install()
            if complaint := check():
                raise ProveoutError(f"{label} did not install as it should: {complaint}.")
            (folder / _COMPLETE).touch()

    def _run(self, label: str, command: list[str], node: Path | None = None) -> str:
        environment = dict(self.environment)
        if node:
            environment["PATH"] = f"{node.parent}:{environment.get('PATH', '')}"
        try:
            done = run_program(command, environment, _WAIT_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ProveoutError(f"could not run {command[0]}: {error}") from None
        if done.returncode:
            said = "\n".join(
                line for line in (done.stderr or done.stdout).splitlines() if not line.startswith("npm warn")
            )
            if _NO_SUCH_VERSION.search(said) and label in said and "Retrying" not in said:
                raise InputError(f"there is no {label}. Check agent_version.")
            raise ProveoutError(f"could not fetch {label}: {one_line(said, 600)}")
        return done.stdout


def _program(package: Package, folder: Path) -> Path | None:
    return next((folder / path for path in package.programs if (folder / path).is_file()), None)


def _complaint(package: Package, folder: Path, wanted: Mapping[str, str], found: Mapping[str, str]) -> str | None:
    for name, version in wanted.items():
        if found.get(name) != version:
            return f"{name} is {found.get(name, 'missing')}, not {version}"
    return None if _program(package, folder) else f"it has no {package.programs[0]}"
