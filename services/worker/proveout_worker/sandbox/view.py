"""The read-only file system that a local sandbox sees: the system's programs, toolchains and a plain /etc."""

import glob
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from proveout.blobs import digest_of
from proveout_worker.sandbox.interface import HOME, WORKSPACE
from proveout_worker.sandbox.toolchains import SYSTEM_FOLDERS, credential_files

USER_ID = "1000"
HOSTNAME = "sandbox"
WRITABLE = (WORKSPACE, HOME, "/tmp")

# Listed one by one because /etc also holds passwords, host keys and registry logins.
_FROM_ETC = (
    *("ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release", "debian_version"),
    *("mime.types", "protocols", "services", "fonts", "terminfo", "magic", "locale.alias"),
    *("ssl/openssl.cnf", "pki/tls/certs", "crypto-policies"),
    *("python3*", "perl", "java*", "maven/m2.conf", "maven/logging", "php", "R", "ImageMagick-*", "chromium.d"),
)
# These hold hundreds of links each. The others are copied, since every mount slows the start of every command.
_MOUNTED_FROM_ETC = ("alternatives", "ssl/certs", "pki/ca-trust", "ca-certificates/extracted")
_PRIVATE_IN_SYSTEM = ("/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/etc", "/usr/local/var")
MADE_FOR_ETC = {
    "passwd": f"agent:x:{USER_ID}:{USER_ID}:agent:{HOME}:/bin/bash\nnobody:x:65534:65534:nobody:/:/bin/false\n",
    "group": f"agent:x:{USER_ID}:\nnogroup:x:65534:\n",
    "hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 ip6-localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "gitconfig": "[user]\n\tname = Agent\n\temail = agent@sandbox.invalid\n",
}


@dataclass(frozen=True)
class View:
    """Paths are the same inside and outside."""

    shown: tuple[Path, ...]
    hidden: tuple[Path, ...]

    @classmethod
    def plan(cls, toolchains: Iterable[Path], private: Iterable[Path]) -> Self:
        """`private` paths must have no links in them. The deeper of a shown and a private path wins."""
        secrets = {*private, *map(Path, _PRIVATE_IN_SYSTEM)}
        system = [Path(folder) for folder in SYSTEM_FOLDERS if os.path.isdir(folder) and not os.path.islink(folder)]
        wanted = {form for path in toolchains for form in (path, path.resolve())}
        shown: list[Path] = []
        for path in sorted({*system, *wanted}):
            real = path.resolve()
            nearest = next((parent for parent in path.parents if parent in shown or parent in secrets), None)
            if real not in secrets and nearest not in shown and not (real.parent in secrets and real.is_file()):
                shown.append(path)
        hidden: set[Path] = set()
        for path in shown:
            real = path.resolve()
            hidden.update(path / secret.relative_to(real) for secret in secrets if str(secret).startswith(f"{real}/"))
            hidden.update(credential_files(path))
        return cls(tuple(shown), tuple(sorted(path for path in hidden if os.path.exists(path))))

    def arguments(self, root: Path, etc: Path) -> Iterator[str]:
        """For bubblewrap, to build the view at `root`. `etc` comes from `write_etc`."""
        yield from ("--tmpfs", str(root), "--dev", f"{root}/dev", "--remount-ro", f"{root}/dev")
        for folder in (*WRITABLE, "/proc", "/proveout", "/run"):
            yield from ("--dir", f"{root}{folder}")
        yield from ("--symlink", "../tmp", f"{root}/var/tmp")
        for folder in filter(os.path.islink, SYSTEM_FOLDERS):
            yield from ("--symlink", os.readlink(folder), f"{root}{folder}")
        yield from ("--ro-bind", str(etc), f"{root}/etc")
        for folder in _mounted_from_etc():
            yield from ("--ro-bind", f"/etc/{folder}", f"{root}/etc/{folder}")
        covers: list[Path] = []
        for path in sorted((*self.shown, *self.hidden)):
            if path not in self.hidden:
                yield from ("--ro-bind", str(path), f"{root}{path}")
            elif any(self._innermost(path) == cover for cover in covers):
                continue
            elif path.is_dir():
                covers.append(path)
                yield from ("--tmpfs", f"{root}{path}")
            else:
                yield from ("--ro-bind", f"{etc}/proveout/empty", f"{root}{path}")
        for settings in (path / "pyvenv.cfg" for path in self.shown if (path / "pyvenv.cfg").is_file()):
            yield from ("--ro-bind", str(_open_to_user_packages(settings, etc)), f"{root}{settings}")
        for folder in (*map(str, covers), ""):
            yield from ("--remount-ro", f"{root}{folder}")

    @cached_property
    def under_writable(self) -> list[Path]:
        """What a sandbox's own folders would cover, such as a virtual environment in /tmp."""
        return [path for path in self.shown if any(path.is_relative_to(folder) for folder in (HOME, "/tmp"))]

    def _innermost(self, path: Path) -> Path | None:
        return next((parent for parent in path.parents if parent in self.shown or parent in self.hidden), None)


def _open_to_user_packages(settings: Path, etc: Path) -> Path:
    """A read-only virtual environment takes no `pip install`, unless it may also use the packages in HOME."""
    changed = etc / "proveout" / digest_of(os.fsencode(settings))
    if not changed.exists():
        kept = [line for line in settings.read_bytes().splitlines() if b"include-system-site-packages" not in line]
        changed.write_bytes(b"\n".join((*kept, b"include-system-site-packages = true\n")))
    return changed


def write_etc(etc: Path) -> None:
    for folder in ("proveout", *_mounted_from_etc()):
        (etc / folder).mkdir(parents=True)
    for name, text in {**MADE_FOR_ETC, "proveout/empty": ""}.items():
        (etc / name).write_text(text)
    for pattern in _FROM_ETC:
        for found in glob.glob(f"/etc/{pattern}"):
            _copy_public(found, f"{etc}{found.removeprefix('/etc')}")


def _mounted_from_etc() -> list[str]:
    return [folder for folder in _MOUNTED_FROM_ETC if os.path.isdir(f"/etc/{folder}")]


def _copy_public(source: str, target: str) -> None:
    """Only what every user of the machine may read, also when root is copying."""
    mode = os.lstat(source).st_mode
    if not mode & stat.S_IROTH:
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(mode):
        shutil.copyfile(source, target)
    elif stat.S_ISDIR(mode):
        for name in os.listdir(source):
            _copy_public(f"{source}/{name}", f"{target}/{name}")
