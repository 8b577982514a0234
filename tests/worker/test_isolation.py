import os
import subprocess
import sys
from pathlib import Path

import proveout_suites
from proveout_worker.sandbox.toolchains import find_toolchains
from proveout_worker.sandbox.view import View
from tests.support.agents import HTTP
from tests.support.project import by_profile, wait_until

# Everywhere but the system's own folders and the Python that the tests lend to the sandbox.
SEARCH = f"""env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ls -l /proc/self/fd/
find / \\( -path /usr -o -path /proc -o -path /dev -o -path {sys.prefix} -o -path {sys.base_prefix} \\) -prune \\
  -o -type f -exec grep -a CANARY {{}} + ; echo searched"""


def canaries(text):
    return {
        word
        for word in ("verifier", "solution", "prepare", "key", "caller", "user", "other", "mine")
        if f"CANARY-{word}" in text
    }


def test_an_agent_finds_none_of_what_is_hidden_from_it(project):
    files = {
        "fixture/mine.txt": "CANARY-mine",
        "hidden/check.sh": "# CANARY-verifier",
        "solve.sh": "# CANARY-solution",
        "break.sh": "# CANARY-prepare",
    }
    keys = {"fixture": "fixture", "verifier": "hidden", "solution": "solve.sh", "prepare": "sh @scenario/break.sh"}
    scenario = project.scenario(files=files, verify="sh check.sh", **keys)
    provider = {"base_url": "http://127.0.0.2:9/v1", "key_env": "REAL_KEY"}
    with open(project.folder / project.write("diary.txt", "CANARY-user")) as inherited:
        report = project.run(
            scenario,
            project.agent("for place in . ~ /tmp /dev/shm; do echo CANARY-other > $place/note; done", "other"),
            "oracle",
            project.agent(f"{SEARCH}; cat <&{inherited.fileno()}", "snoop", provider=provider),
            more=["-n", "1"],
            env={"REAL_KEY": "CANARY-key", "CALLERS": "CANARY-caller"},
            pass_fds=[inherited.fileno()],
        )
    reply = project.reply(by_profile(report)["snoop"])
    assert "searched" in reply and canaries(reply) == {"mine"}


def test_an_agent_cannot_see_a_run_that_is_going_on_beside_it(project):
    scenario = project.scenario(limits={"wall_seconds": 60})
    neighbour = project.start("run", scenario, "-p", project.agent("echo CANARY-other > note; sleep 600", "other"))
    wait_until(lambda: list(project.home.glob("scratch/*/*/note")))
    reply = project.reply(project.run_one(scenario, project.agent(SEARCH, "snoop")))
    assert neighbour.poll() is None and "searched" in reply and canaries(reply) == set()


def test_private_places_stay_hidden_inside_a_toolchain(project):
    toolchain = project.folder / "toolchain"
    project.write("toolchain/pyvenv.cfg", "")
    project.write("toolchain/pip.conf", "CANARY-user")
    project.write("toolchain/.git/objects/pack", "CANARY-verifier")
    (project.folder / project.write("toolchain/bin/tool", "#!/bin/sh\necho CANARY-mine")).chmod(0o755)
    scenario = project.scenario("toolchain/evals/a", files={"hidden/x": "CANARY-verifier"}, verifier="hidden")
    project.env |= {"PATH": f"{toolchain}/bin:{project.env['PATH']}", "PROVEOUT_HOME": str(toolchain / "home")}
    reply = project.reply(project.run_one(scenario, project.agent(f"tool; {SEARCH}")))
    assert canaries(reply) == {"mine"}


def test_an_agent_has_no_privileges_and_can_write_only_its_own_folders(project):
    probes = {
        "capabilities": "grep CapEff /proc/self/status | grep -qv 0000000000000000",
        "shadow": "test -e /etc/shadow",
        "suites": f"test -e {Path(proveout_suites.__file__).parent}/demo",
        "our-processes": f"test -e /proc/{os.getpid()}",
        "devices": "chmod 666 /dev/null",
        **{f"write{place}": f"touch {place}/probe" for place in ("/", "/usr", "/etc", "/dev", "/proveout", sys.prefix)},
        "allowed": "touch /workspace/x ~/x /tmp/x /dev/shm/x && echo > /dev/null && : </dev/ptmx",
    }
    line = "\n".join(f"({probe}) 2>/dev/null && echo {name}" for name, probe in probes.items())
    assert project.reply(project.run_one(project.scenario(), project.agent(line))).split() == ["allowed"]


def test_there_is_no_route_but_the_gateway(project, upstream):
    server = upstream(lambda request: request.answer(b"reached"), host="127.0.0.1")
    source = f"{HTTP}\nprint(fetch('{server.url}')[0], len(open('/proc/net/route').readlines()[1:]), 'routes')"
    assert project.reply(project.run_one(project.scenario(), project.python_agent(source))) == "None 0 routes\n"
    assert server.requests == []


def test_a_port_that_one_run_used_is_free_in_the_next(project):
    source = """import socket
server = socket.socket(); server.bind(("127.0.0.1", 3000)); server.listen()
client = socket.create_connection(("127.0.0.1", 3000)); server.accept()[0].close(); client.recv(1)
open("out.txt", "w").write("hello")"""
    project.run(project.scenario(), project.python_agent(source), more=["--repeat", "3", "-n", "1"], expect=0)


def test_without_a_sandbox_nothing_runs(project):
    (project.folder / project.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")).chmod(0o755)
    project.env["PATH"] = f"{project.folder}/bin:{project.env['PATH']}"
    run = project.run_one(project.scenario(), project.agent(f"touch {project.folder}/escaped"), expect=3)
    assert (run["outcome"], run["cause"]) == ("error", "environment") and "No permissions" in run["evidence"]
    assert not (project.folder / "escaped").exists()
    assert "No permissions" in project.cli("doctor", expect=3).stdout


def test_toolchains_in_the_users_home_show_without_their_credentials(tmp_path):
    programs = (
        ".pyenv/shims/python",
        ".cargo/bin/rustup",
        ".nvm/versions/node/v22/bin/node",
        "bin/mine",
        "work/build.sh",
    )
    others = (".pyenv/versions/3.12/lib/os.py", ".rustup/toolchains/x", ".nvm/versions/node/v22/lib/npm.js")
    secrets = (".cargo/credentials.toml", ".nvm/versions/node/v22/etc/npmrc", ".pyenv/versions/3.12/pip.conf")
    secrets += (".ssh/id_rsa", "work/.env", "lib/notes.txt", ".local/share/keyrings/login")
    linked = ".local/share/uv/tools/t/bin/t"
    for name in (*programs, *others, *secrets, linked, ".local/share/uv/tools/t/pyvenv.cfg"):
        subprocess.run(
            ["install", "-D", "-m", "755" if name in (*programs, linked) else "644", os.devnull, tmp_path / name],
            check=True,
        )
    (tmp_path / ".local/bin").mkdir()
    (tmp_path / ".local/bin/t").symlink_to(tmp_path / linked)
    path = ":".join(str(tmp_path / name) for name in (".local/bin", "", *map(os.path.dirname, programs)))
    toolchains = find_toolchains({"PATH": f"{path}:.:relative"}, tmp_path)
    view = View.plan(toolchains.shown, [tmp_path])

    def visible(name):
        file = tmp_path / name
        return next(
            (place in view.shown for place in (file, *file.parents) if place in (*view.shown, *view.hidden)), False
        )

    assert [name for name in (*programs, *others, linked) if not visible(name)] == []
    assert [name for name in secrets if visible(name)] == []
    assert toolchains.env["RUSTUP_HOME"] == str(tmp_path / ".rustup")


def test_evals_kept_in_the_products_own_repository_stay_hidden(project):
    for name, fixture in (("folder", "../.."), ("commit", {"git": "../..", "ref": "HEAD"})):
        files = {"hidden/check.sh": "# CANARY-verifier", "solve.sh": "# CANARY-solution"}
        project.scenario(f"repo/evals/{name}", files, fixture=fixture, verifier="hidden", solution="solve.sh")
    project.write("repo/app.txt", "CANARY-mine")
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-m", "all"],
    ):
        subprocess.run(["git", "-C", project.folder / "repo", *arguments], check=True, capture_output=True)
    snoop = project.agent(f"git log -p; git -C $PROVEOUT_FILES/acme log -p; {SEARCH}", files={"acme": "repo"})
    assert [canaries(project.reply(run)) for run in project.run("repo/evals", snoop)["runs"]] == [{"mine"}] * 2
