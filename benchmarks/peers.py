"""Installing a peer into an environment of its own, and running things where only loopback exists."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
OFFLINE = ["bwrap", "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--"]
# With the variable set, Python would compile every module again on every start.
ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}


def install_peer(requirement: str, *beside: str) -> Path:
    """The peer's bin folder. It gets the same Python as Proveout."""
    folder = CHECKOUT / ".tools/peers" / "+".join((requirement.replace("==", "-"), *beside))
    if not (folder / "complete").exists():
        uv = [str(CHECKOUT / ".tools/bin/uv"), "--quiet", "--system-certs"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, str(folder)], check=True)
        subprocess.run(
            [*uv, "pip", "install", "--compile-bytecode", "--python", str(folder), requirement, *beside], check=True
        )
        (folder / "complete").touch()
    return folder / "bin"
