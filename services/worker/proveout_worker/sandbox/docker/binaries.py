"""Which platform a program was built for, by its first bytes."""

import re
from typing import NamedTuple

START_BYTES = 1 << 16
_MACHINES = {3: "386", 21: "ppc64le", 22: "s390x", 40: "arm", 62: "amd64", 183: "arm64", 243: "riscv64"}
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LOADER = re.compile(rb"(/[\w/.+-]*/ld-[\w.-]+)\0")


class Platform(NamedTuple):
    name: str
    """As Docker writes it."""
    loader: str | None = None
    """What it needs in order to start, unless it is static."""


def platform_of(start: bytes) -> Platform | None:
    """None for a script."""
    if start.startswith(b"\x7fELF") and len(start) >= 20:
        machine = _MACHINES.get(int.from_bytes(start[18:20], "little" if start[5] == 1 else "big"), "unknown")
        loader = _LOADER.search(start[:4096])
        return Platform(f"linux/{machine}", loader[1].decode() if loader else None)
    if start.startswith(_MACH_O):
        return Platform("macOS")
    return Platform("Windows") if start.startswith(b"MZ") and b"PE\0\0" in start else None
