"""A user's folder and home, driven through the real command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import trustme
import yaml

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parents[2]


def wait_until(condition, seconds=60):
    """For what happens in another process, which has no event to wait on."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return result


def processes_mentioning(text):
    return [
        process
        for process in psutil.process_iter(["cmdline", "status"])
        if text in " ".join(process.info["cmdline"] or ()) and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


class Project:
    def __init__(self, root):
        self.folder, self.home = root / "project", root / "home"
        self.folder.mkdir()
        # The test environment's Python and pytest serve as the toolchain, so the machine needs no other.
        self.env = {
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(Path.home()),
            "PROVEOUT_HOME": str(self.home),
            "XDG_CONFIG_HOME": str(root / "config"),
        }
        self._started = []

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def scenario(self, name="task", files=None, **keys):
        for path, content in (files or {}).items():
            self.write(f"{name}/{path}", content)
        self.write(
            f"{name}/scenario.yaml", {"task": "Write hello to out.txt.", "verify": "grep -q hello out.txt", **keys}
        )
        return name

    def profile(self, name="agent", **keys):
        return self.write(f"{name}.yaml", keys)

    def agent(self, command, name="agent", **keys):
        return self.profile(name, agent="command", command=command, **keys)

    def python_agent(self, source, name="agent", **keys):
        files = {"agent.py": self.write(f"{name}.py", source), **keys.pop("files", {})}
        return self.agent('python3 "$PROVEOUT_FILES/agent.py"', name, files=files, **keys)

    def trusted_authority(self):
        """A company's own CA, which this user's machine trusts."""
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        self.env["SSL_CERT_FILE"] = str(self.folder / "ca.pem")
        return authority

    def start(self, *arguments, env=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        } | options
        command = [BIN / "proveout", *map(str, arguments)]
        self._started.append(subprocess.Popen(command, cwd=self.folder, env=self.env | (env or {}), **options))
        return self._started[-1]

    def cli(self, *arguments, expect=0, typed="", **options):
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(typed)
        assert "Traceback" not in stderr, stderr
        assert expect is None or process.returncode == expect, f"exit {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def run(self, scenario, *profiles, more=(), expect=None, **options):
        chosen = [word for profile in profiles for word in ("-p", profile)]
        done = self.cli("run", scenario, *chosen, *more, "--json", expect=expect, **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def run_one(self, scenario, profile, **options):
        (run,) = self.run(scenario, profile, **options)["runs"]
        return run

    def reply(self, run):
        return self.json("show", run["id"])["reply"]

    def har(self, run):
        return json.loads(self.cli("logs", run["id"], "--har").stdout)["log"]["entries"]

    def events(self, *of):
        return [json.loads(line) for line in self.cli("events", *of, "--json").stdout.splitlines()]

    def stored_files_with(self, text):
        wait_until(lambda: not processes_mentioning(str(self.home)))
        paths = (Path(folder, name) for folder, _, names in os.walk(self.home) for name in names)
        return [path for path in paths if path.is_file() and text.encode() in path.read_bytes()]

    def close(self):
        for process in self._started:
            with process:
                process.kill()


def verdict(run):
    return run["outcome"], run["cause"], run["flags"]


def by_profile(report):
    return {run["profile"].partition("@")[0]: run for run in report["runs"]}


def by_scenario(report):
    return {run["scenario"]: run for run in report["runs"]}
