import os

import pytest


@pytest.fixture(autouse=True)
def machine_settings(project):
    """Installing needs this machine's package managers, mirrors and certificates."""
    project.env = {**os.environ, **project.env, "PATH": f"{project.env['PATH']}:{os.environ['PATH']}"}
    for name in (
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "PROVEOUT_NATS_URL",
        "PROVEOUT_BLOB_URL",
        "PROVEOUT_ALLOW_HOSTS",
    ):
        project.env.pop(name, None)
