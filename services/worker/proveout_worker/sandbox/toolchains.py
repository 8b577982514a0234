"""Which of this machine's folders a sandbox needs so that the programs on PATH work, and no more."""

import os
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# A version manager's shims need all of its folder, and a variable to find it now that HOME is elsewhere.
_MANAGERS = {
    ".pyenv": "PYENV_ROOT",
    ".rbenv": "RBENV_ROOT",
    ".nodenv": "NODENV_ROOT",
    ".goenv": "GOENV_ROOT",
    ".asdf": "ASDF_DATA_DIR",
    ".volta": "VOLTA_HOME",
}
_MARKS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "Cellar")
_PARTS_OF_A_PREFIX = ("lib", "lib64", "libexec", "include", "share")
_CREDENTIALS = (
    *(".npmrc", "etc/npmrc", "pip.conf", "etc/pip.conf", ".condarc", "condarc", ".netrc", ".env"),
    *("credentials", "credentials.toml", "conf/settings.xml", "conda-meta/state", "etc/conda/activate.d"),
)


@dataclass(frozen=True)
class Toolchains:
    shown: frozenset[Path]
    env: Mapping[str, str]


def find_toolchains(environment: Mapping[str, str], home: Path) -> Toolchains:
    shown: set[Path] = set()
    env: dict[str, str] = {}
    written = (entry for entry in environment.get("PATH", "").split(os.pathsep) if os.path.isabs(entry))
    path = [
        os.path.normpath(entry) for entry in written if os.access(entry, os.R_OK | os.X_OK) and os.path.isdir(entry)
    ]
    for folder in map(Path, dict.fromkeys(path)):
        if manager := _manager_of(folder):
            env[_MANAGERS[manager.name]] = str(manager)
        if (folder / "rustup").exists():
            rustup = Path(environment.get("RUSTUP_HOME") or home / ".rustup")
            if rustup.is_dir():
                shown.add(rustup)
                env["RUSTUP_HOME"] = str(rustup)
        shown.update(_needed_by(folder, home))
        if not str(folder).startswith(("/usr/bin", "/usr/sbin", "/bin", "/sbin")):
            # pipx, uv and npm put links on PATH to programs that live elsewhere.
            for target in _link_targets(folder):
                shown.update(_needed_by(target.parent, home, only=target))
    return Toolchains(frozenset(shown), {"PATH": os.pathsep.join(dict.fromkeys((*path, *_SYSTEM_PATH))), **env})


def credential_files(folder: Path) -> Iterator[Path]:
    prefixes = [folder, *folder.glob("versions/*"), *folder.glob("envs/*"), *folder.glob("installs/*/*")]
    return (prefix / name for prefix in prefixes for name in _CREDENTIALS if os.path.exists(f"{prefix}/{name}"))


def _manager_of(folder: Path) -> Path | None:
    return next((parent for parent in folder.parents if parent.name in _MANAGERS), None)


def _link_targets(folder: Path) -> set[Path]:
    with os.scandir(folder) as entries:
        links = [entry.path for entry in entries if entry.is_symlink() and "/" in os.readlink(entry.path)]
    return {Path(link).resolve() for link in links if os.path.isfile(link) and os.access(link, os.X_OK)}


def _needed_by(folder: Path, home: Path, only: Path | None = None) -> Iterator[Path]:
    """For the programs in `folder`, or for `only` one of them."""
    if any(folder.is_relative_to(system) for system in SYSTEM_FOLDERS):
        return
    prefix = folder.parent
    shared_with_files = home.is_relative_to(prefix) or prefix == home / ".local" or len(prefix.parts) < 3
    if manager := _manager_of(folder):
        yield manager
    elif packages := next((parent for parent in reversed(folder.parents) if parent.name == "node_modules"), None):
        yield packages
    elif folder.name not in ("bin", "sbin", "shims"):
        # Not a folder made for programs, so whatever else it holds is the user's own.
        programs = [only] if only else folder.iterdir()
        yield from (file for file in programs if os.path.isfile(file) and os.access(file, os.X_OK))
    elif not home.is_relative_to(prefix) and any(os.path.exists(prefix / mark) for mark in _MARKS_OF_AN_INSTALLATION):
        yield prefix
        if (base := _base_of_virtual_environment(prefix)) and not base.is_relative_to(prefix):
            yield from _needed_by(base, home)
    else:
        yield only if only and shared_with_files else folder
        if not shared_with_files:
            yield from (prefix / part for part in _PARTS_OF_A_PREFIX if os.path.isdir(prefix / part))


def _base_of_virtual_environment(prefix: Path) -> Path | None:
    settings = prefix / "pyvenv.cfg"
    for line in settings.read_text(errors="replace").splitlines() if settings.is_file() else ():
        key, _, value = line.partition("=")
        if key.strip() == "home" and os.path.isdir(value.strip()):
            return Path(value.strip())
    return None


def trusted_certificates(environment: Mapping[str, str]) -> bytes:
    bundle = environment.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile
    return Path(bundle).read_bytes() if bundle and Path(bundle).is_file() else b""
