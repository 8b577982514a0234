"""Running a program outside any sandbox, such as git or npm, so that it cannot outlive us."""

import os
import subprocess
from collections.abc import Mapping, Sequence

# The pipe on standard input closes when we end, however we end, and the watcher then kills the whole group.
_TIED = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


def run_program(
    command: Sequence[str], environment: Mapping[str, str], seconds: float
) -> subprocess.CompletedProcess[str]:
    """Raises `subprocess.TimeoutExpired`."""
    theirs, ours = os.pipe()
    try:
        return subprocess.run(
            ["/bin/sh", "-c", _TIED, "sh", *command],
            env=environment,
            stdin=theirs,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            start_new_session=True,
        )
    finally:
        os.close(theirs)
        os.close(ours)
