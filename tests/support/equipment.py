"""MCP servers, skills and extensions for profiles."""

import io
import json
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.project import wait_until

SERVER = Path(__file__).with_name("mcp_server.py")


def skill(project, folder="skills/pallets", name="pallet-stacking", body="Stack them five high."):
    project.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: How to load a wagon safely.\n---\n{body}\n")
    return folder


def stdio_server(**env):
    """The keys of a profile that has it."""
    command = {"command": "python3", "args": ["${PROVEOUT_FILES}/server.py"], "env": {"SHELF": "a $b 'c'", **env}}
    return {"files": {"server.py": str(SERVER)}, "mcp_servers": [{"name": "depot", **command}]}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def http_server():
    """Its URL."""

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    with subprocess.Popen(
        [sys.executable, SERVER, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until(is_listening)
            yield f"http://localhost:{port}/mcp"
        finally:
            server.kill()


def vsix(source, **manifest):
    manifest = {
        "name": "scales",
        "publisher": "acme",
        "version": "1.2.3",
        "engines": {"vscode": "^1.100.0"},
        "main": "main.js",
        **manifest,
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as package:
        package.writestr("extension/package.json", json.dumps(manifest))
        package.writestr("extension/main.js", source)
    return content.getvalue()
