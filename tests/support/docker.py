"""The test bed's Docker engine."""

import subprocess

from tests.support.project import CHECKOUT

DEBIAN, BARE = "testbed/debian", "testbed/bare"


def engine_address():
    """It is started if it is not running."""
    done = subprocess.run(["bash", CHECKOUT / "tests/testbed/docker.sh", "up"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def docker(address, *arguments):
    return subprocess.check_output(["docker", "-H", address, *arguments], text=True).split()
