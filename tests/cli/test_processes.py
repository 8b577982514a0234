"""Signals, crashes and several commands on one home."""

import json
import os
import random
import signal
import socket
import stat
import time
import uuid

import pytest

from proveout.home import Home
from proveout_cli.private_server import PrivateServer
from tests.support.agents import HTTP
from tests.support.project import processes_mentioning, wait_until
from tests.support.upstream import completion


@pytest.fixture
def half_done(project):
    """A command whose first run has been reported, whose second hangs and whose third waits."""
    marker = f"600.{uuid.uuid4().int % 10**12}"
    hang = f"setsid sleep {marker} & echo stuck here; touch hanging; sleep {marker}"
    line = f"case $PROVEOUT_RUN_ID in *.2.1) {hang};; esac; echo hello > out.txt"
    arguments = ("run", project.scenario(), "-p", project.agent(line), "--repeat", "3", "-n", "1", "--json")
    process = project.start(*arguments, start_new_session=True)
    while "[1/3] passed" not in (said := process.stderr.readline()):
        assert said
    wait_until(lambda: list(project.home.glob("scratch/*/*/hanging")))
    assert processes_mentioning(marker) and processes_mentioning(str(project.home))
    process.all_gone = lambda: not processes_mentioning(marker) and not processes_mentioning(str(project.home))
    return process


def outcomes(report):
    return [run["outcome"] for run in report["runs"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_cleanly_and_keeps_finished_runs(project, half_done, number):
    os.killpg(half_done.pid, number)
    stdout, stderr = half_done.communicate()
    assert (half_done.returncode, outcomes(json.loads(stdout))) == (3, ["passed", "cancelled", "cancelled"])
    assert "Traceback" not in stderr
    wait_until(half_done.all_gone)
    assert not list((project.home / "scratch").iterdir())
    assert project.json("runs") == json.loads(stdout)
    assert "\nstuck here" in project.cli("logs", "last.2").stdout


def test_kill_9_leaves_no_process_and_resume_repeats_nothing_that_finished(project, half_done):
    half_done.kill()
    wait_until(half_done.all_gone)
    report = project.json("runs")
    assert outcomes(report) == ["passed", "error", None] and report["runs"][1]["cause"] == "harness"
    resumed = project.json("resume", "last", expect=0)
    assert [run["id"].partition(".")[2] for run in resumed["runs"]] == ["1.1", "2.1", "3.1", "2.2"]
    assert resumed["runs"][:2] == [report["runs"][0], report["runs"][1] | {"counted": False}]
    assert not list((project.home / "scratch").iterdir())


def test_another_command_can_cancel_a_run_but_not_take_over_live_work(project, half_done):
    assert "still running" in project.cli("resume", expect=2).stderr
    assert "has not ended" in project.cli("retry", "last.2", expect=2).stderr
    project.cli("replay")
    project.cli("cancel", "last.2")
    assert outcomes(json.loads(half_done.communicate()[0])) == ["passed", "cancelled", "passed"]


def test_losing_the_server_ends_the_command_with_advice(project, half_done):
    (server,) = [process for process in processes_mentioning(str(project.home)) if process.name() == "nats-server"]
    server.kill()
    _, stderr = half_done.communicate()
    assert half_done.returncode == 3 and "proveout resume" in stderr and "Traceback" not in stderr
    wait_until(half_done.all_gone)
    assert project.json("resume")["summary"]["passed"] == 3


def test_the_server_admits_only_holders_of_its_token(project, half_done):
    (ports,) = (project.home / "server").glob("*.ports")
    host, port = json.loads(ports.read_text())["nats"][0].removeprefix("nats://").split(":")
    assert host == "127.0.0.1" and stat.S_IMODE((project.home / "server/token").stat().st_mode) == 0o600
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(b"CONNECT {}\r\nPING\r\n")
        assert b"Authorization Violation" in connection.makefile("rb").read()


def test_killing_a_command_at_any_moment_leaves_nothing_behind(project):
    marker, chance = f"600.{uuid.uuid4().int % 10**12}", random.Random(1)
    line = f"case $PROVEOUT_RUN_ID in *0.1) sleep {marker};; esac"
    arguments = ("run", project.scenario(), "-p", project.agent(line), "--repeat", "150", "-n", "16")
    for round_number in range(8):
        process = project.start(*arguments)
        if round_number % 2:
            process.stderr.readline()
        time.sleep(chance.uniform(0, 0.8))
        process.kill()
        process.wait()
    wait_until(lambda: not processes_mentioning(marker) and not processes_mentioning(str(project.home)))
    assert project.json("runs")["planned"] == 150


def test_commands_on_one_home_run_side_by_side_each_with_its_own_key(project, upstream):
    server = upstream(lambda request: request.answer(completion()))
    source = f"{HTTP}\nchat(user=os.environ['WHO'])\nopen('out.txt', 'w').write('hello')"
    provider, scenario, started = {"base_url": server.url, "key_env": "KEY"}, project.scenario(), []
    for who in ("first", "second", "third"):
        agent = project.python_agent(source, who, provider=provider, env={"WHO": who})
        project.write(agent, (project.folder / agent).read_text() + "name: shared\n")
        started.append(
            project.start("run", scenario, "-p", agent, "--repeat", "4", "--json", env={"KEY": f"key-of-{who}"})
        )
    reports = [json.loads(process.communicate()[0]) for process in started]
    assert [report["summary"]["passed"] for report in reports] == [4, 4, 4]
    assert sorted(label for report in reports for label in report["by_profile"]) == ["shared@1", "shared@2", "shared@3"]
    assert len(server.requests) == 12
    assert all(
        headers["authorization"] == f"Bearer key-of-{json.loads(body)['user']}" for *_, headers, body in server.requests
    )


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 3), (signal.SIGKILL, -9)])
def test_stopping_during_a_download_leaves_no_git_behind(project, upstream, number, status):
    server = upstream(lambda request: request.rfile.read(1))
    process = project.start("run", project.scenario(fixture={"git": f"{server.url}/stalls.git"}), "-p", "nop")
    wait_until(lambda: server.requests)
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1] and process.returncode == status
    wait_until(lambda: not processes_mentioning(server.place))


def test_a_server_whose_only_user_left_at_once_is_stopped(tmp_path):
    for _ in range(10):
        PrivateServer(Home(tmp_path)).close()
        wait_until(lambda: not processes_mentioning(str(tmp_path)), seconds=20)
