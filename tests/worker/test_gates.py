"""The five gates, with real builds, apps and deployments."""

import signal

from tests.support.agents import acp_agent
from tests.support.judge import failed, listing, passed, prompts, start_judge
from tests.support.project import by_scenario, verdict, wait_until

APP = """
import http.server, os
class App(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/crash":
            print("out of figs", flush=True)
            os._exit(7)
        self.send_response({"/health": 200, "/old": 301}.get(self.path, 404))
        self.send_header("location", "/health")
        self.end_headers()
        self.wfile.write(b'{"status": "ok"}')
    def do_POST(self):
        self.send_response(201)
        self.end_headers()
        self.wfile.write(self.rfile.read(int(self.headers["content-length"])))
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), App).serve_forever()
"""
HEALTHY = {"id": "healthy", "check": {"http": "/health", "at": "status", "equals": "ok"}, "gates": ["run", "deploy"]}


def calling(server, path):
    return f"python3 -c \"import urllib.request as r; r.urlopen('{server.url}/{path}')\""


def test_all_five_gates_run_in_one_session_each_with_its_prompt_and_budget(project, upstream):
    target = upstream(lambda request: request.answer(b"ok"))
    gates = {
        "build": {"command": "cp source.py app.py", "max_iterations": 2},
        "test": {"command": "python3 -m py_compile app.py && test -f tested", "prompt": "Test it."},
        "run": {"command": "python3 app.py", "ready": "/health"},
        "deploy": {
            "command": "test -f approved && { PORT=9100 python3 app.py & echo $! > /tmp/pid; }",
            "url": "http://127.0.0.1:9100/",
            "teardown": f"{calling(target, 'down')}; ! test -f /tmp/pid || kill $(cat /tmp/pid)",
        },
    }
    probes = [
        HEALTHY,
        {
            "id": "echoes",
            "check": {
                "http": "/x",
                "body": {"run": "${PROVEOUT_RUN_ID}"},
                "status": 201,
                "at": "run",
                "matches": r"\.1\.1$",
            },
        },
        {"id": "moved", "check": {"http": "/old", "status": 301}},
        {"id": "followed", "check": {"http": "/old", "contains": "ok"}},
    ]
    gates["run"]["criteria"] = probes[1:]
    scenario = project.scenario(
        files={"fixture/given.py": APP},
        fixture="fixture",
        criteria=[{"id": "greets", "check": {"file": "out.txt"}}, HEALTHY],
        gates=gates,
        network=[target.place],
    )
    # It leaves a server of its own on the app's port, which must be neither probed nor in the way.
    work = """
        steps = ["echo hello > out.txt", "true", "cp given.py source.py", "touch tested"]
        steps += ["python3 -m http.server 3000 >/dev/null 2>&1 </dev/null &", "true", "touch approved"]
        os.system(steps[len(prompts) - 1])
        finish(str(len(prompts)))
    """
    run = project.run_one(scenario, acp_agent(project, work), expect=0)
    assert run["gates"] == dict.fromkeys(("select", "build", "test", "run", "deploy"), "passed")
    assert set(run["criteria"].values()) == {"passed"} and (project.reply(run), run["notes"]) == ("7", [])
    told = prompts(project, run)
    assert told[0] == "Write hello to out.txt." and "I will build it with `cp source.py app.py`." in told[1]
    assert (
        "`cp source.py app.py` exited with status 1." in told[2] and "No such file" in told[2] and told[3] == "Test it."
    )
    assert "PORT" in told[4] and [request[1] for request in target.requests] == ["/down"] * 2


def test_a_spent_gate_skips_the_rest_and_a_later_fix_that_breaks_an_earlier_gate_fails_the_run(project, upstream):
    start_judge(project, upstream, lambda name, body: passed(name) if "out.txt" in listing(body) else failed(name))
    later = [{"id": name, "check": {"file": name}, "gates": [name]} for name in ("build", "test")]
    first = {
        "by-check": {"id": "greets", "check": {"run": "test -f out.txt"}},
        "by-model": {"id": "greets", "prompt": "It greets."},
    }
    for name, criterion in first.items():
        project.scenario(f"suite/{name}", verify=None, criteria=[criterion, *later], max_iterations=2)
    careless = project.agent("echo hello > out.txt; touch $PROVEOUT_GATE; test $PROVEOUT_GATE != test || rm out.txt")
    for run in project.run("suite", careless, expect=1)["runs"]:
        assert (run["gates"], run["turns"]) == ({"select": "failed", "build": "passed", "test": "passed"}, 4)
        assert run["criteria"]["greets"] == "failed" and run["evidence"].startswith("greets: ")
    run = project.run_one("suite/by-check", project.agent("echo hello > out.txt"))
    assert (run["gates"], run["turns"]) == ({"select": "passed", "build": "failed", "test": "skipped"}, 3)
    assert run["criteria"] == {"greets": "passed", "build": "failed", "test": "skipped"}
    late = project.agent("touch out.txt build test; sleep 60")
    assert verdict(project.run_one("suite/by-check", late, more=["--timeout-multiplier", 0.0005])) == (
        "passed",
        None,
        ["timed_out"],
    )


def test_an_app_that_fails_is_told_from_a_scenario_that_does(project):
    crashing = {"id": "survives", "check": {"http": "/crash"}}
    cases = {
        "exits": {"command": "echo 'no such module' >&2; exit 2"},
        "deaf": {"command": "sleep 60", "ready_seconds": 0.5},
        "crashes": {"command": "python3 app.py", "criteria": [crashing]},
        "wrong": {"command": "python3 app.py", "criteria": [{"id": "found", "check": {"http": "/nothing"}}]},
        "daemon": {"command": "python3 app.py &", "port": 4000, "criteria": [HEALTHY]},
        "no-http": {"command": "sleep 0.3; touch up; sleep 60", "ready": "test -f up"},
        "no-tool": {"command": "no-such-runtime app.js"},
        "barred": {"command": "python3 app.py", "criteria": [{"id": "far", "check": {"http": "http://127.0.0.2:9/"}}]},
        "unset": {"command": "python3 app.py", "criteria": [{"id": "far", "check": {"http": "${NOWHERE}/x"}}]},
    }
    for name, gate in cases.items():
        keys = {"files": {"fixture/app.py": APP}, "fixture": "fixture", "network": "none", "max_iterations": 2}
        project.scenario(f"suite/{name}", verify=None, gates={"run": gate}, **keys)
    runs = by_scenario(project.run("suite", "nop"))
    assert {name: run["cause"] or run["outcome"] for name, run in runs.items()} == {
        **dict.fromkeys(("exits", "deaf", "crashes", "wrong"), "capability_gap"),
        **dict.fromkeys(("daemon", "no-http"), "passed"),
        **dict.fromkeys(("no-tool", "barred", "unset"), "environment"),
    }
    told = {name: prompts(project, runs[name])[1] for name in ("exits", "deaf", "crashes", "wrong")}
    assert "no such module" in told["exits"] and "no answer within 0.5 s" in told["deaf"]
    assert "GET /nothing answered 404" in told["wrong"] and "out of figs" in told["crashes"]
    assert told["exits"].startswith("Write hello to out.txt.\n\nNow make sure that it starts")


def test_a_gate_with_no_command_gets_the_usual_one_and_cannot_pass_on_nothing(project):
    scenario = project.scenario(verify=None, gates=["build", "test"], max_iterations=1)
    agents = {
        "passed": "echo 'def test_it(): pass' > test_it.py",
        "build": "echo 'def (' > broken.py",
        "test": "echo 'def test_it(): assert False' > test_it.py",
    }
    report = project.run(scenario, *(project.agent(line, name) for name, line in agents.items()), "nop")
    assert [list(run["gates"].values()) for run in report["runs"]] == [
        ["passed", "passed"],
        ["failed", "skipped"],
        ["passed", "failed"],
        ["failed", "skipped"],
    ]
    assert "No way to build it was found" in report["runs"][3]["evidence"]


def test_a_deployment_and_a_resource_are_torn_down_even_if_the_run_is_cancelled(project, upstream):
    target = upstream(lambda request: request.answer(b"ok"))
    deploy = {"command": f"{calling(target, 'up')}; sleep 60", "teardown": calling(target, "down")}
    resources = [
        {"name": "account", "setup": "true", "teardown": f"{calling(target, 'closed')}; echo busy >&2; exit 4"}
    ]
    scenario = project.scenario(verify=None, gates={"deploy": deploy}, resources=resources, network=[target.place])
    process = project.start("run", scenario, "-p", "nop")
    wait_until(lambda: target.requests)
    process.send_signal(signal.SIGINT)
    said, _ = process.communicate()
    assert [request[1] for request in target.requests] == ["/up", "/down", "/closed"]
    assert "cancelled" in said and "the teardown of resource 1, account exited with status 4: busy" in said
