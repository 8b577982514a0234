import base64
import gzip
import json
import socket
import threading

from tests.support.agents import HTTP
from tests.support.upstream import OUTSIDE, completion

VALUE = 'staging/"canary"+0123456789'
KEY = "sk-canary-0123456789abcdef"


def echo(request):
    body = json.dumps({"you sent": request.headers["x-token"]}).encode()
    if "zipped" in request.path:
        request.answer(gzip.compress(body), content_encoding="gzip")
    else:
        request.answer(request.headers["x-token"].encode())


def test_the_value_goes_only_to_the_named_host_and_never_comes_back(project, upstream):
    authority = project.trusted_authority()
    named, other = (upstream(echo, authority=authority) for _ in range(2))
    source = f"""{HTTP}
import base64
held = os.environ["ACME_TOKEN"]
headers = {{"X-Token": held, "Authorization": "Basic " + base64.b64encode(b"me:" + held.encode()).decode()}}
headers |= {{"Content-Type": "application/json", "Host": "elsewhere.example"}}
print(held)
for url in ("{named.url}/?t=" + held, "{named.url}/zipped", "{other.url}/"):
    print(fetch(url, {{"token": held}}, **headers)[1])"""
    secrets = {"ACME_TOKEN": {"from_env": "STAGING", "hosts": [named.place]}}
    run = project.run_one(
        project.scenario(network=[OUTSIDE]), project.python_agent(source, secrets=secrets), env={"STAGING": VALUE}
    )
    stand_in, echoed, unzipped, elsewhere = project.reply(run).splitlines()
    assert stand_in == echoed == elsewhere != VALUE and "you sent" in unzipped and "canary" not in unzipped
    _, path, headers, body = named.requests[0]
    assert (path, headers["host"]) == ("/?t=staging%2F%22canary%22%2B0123456789", named.place)
    assert headers["x-token"] == json.loads(body)["token"] == VALUE
    assert base64.b64decode(headers["authorization"][6:]).decode() == f"me:{VALUE}"
    assert other.requests[0][2]["x-token"] == stand_in
    assert project.stored_files_with("canary") == []


def test_host_ports_reach_the_users_own_servers_and_no_others(project, upstream):
    web, closed = (upstream(echo, host="127.0.0.1") for _ in range(2))
    with socket.create_server(("127.0.0.1", 0)) as greeter:
        threading.Thread(target=lambda: greeter.accept()[0].sendall(b"speaks first\n"), daemon=True).start()
        port = greeter.getsockname()[1]
        source = f"""{HTTP}
import socket
print(socket.create_connection(("localhost", {port})).makefile().readline(), end="")
for port in ({web.server_port}, {closed.server_port}):
    print(fetch(f"http://localhost:{{port}}/v1/messages", {{"model": "m"}}, **{{"X-Token": os.environ["TOKEN"]}})[0])"""
        secrets = {"TOKEN": {"from_env": "DEV", "hosts": f"localhost:{web.server_port}"}}
        agent = project.python_agent(source, host_ports=[port], secrets=secrets)
        run = project.run_one(project.scenario(network="none", host_ports=web.server_port), agent, env={"DEV": VALUE})
    assert project.reply(run).splitlines() == ["speaks first", "200", "None"]
    assert (web.requests[0][2]["x-token"], closed.requests, run["usage"]["calls"]) == (VALUE, [], 0)


def test_a_known_secret_is_stored_nowhere_and_checks_still_see_the_real_files(project, upstream):
    leaky, provider = (
        upstream(lambda request: request.answer(KEY.encode())),
        upstream(lambda r: r.answer(completion(KEY))),
    )
    source = f"""{HTTP}
import sys
key = fetch("{leaky.url}")[1]
open("out.txt", "w").write(key); open(key, "w"); open("large", "w").write("x" * (2**20 - 9) + key)
print(key, open(".env").read(), chat(user=key)); sys.exit(key)"""
    check = "test $(cut -c1-3 out.txt) = sk- && cat out.txt"
    scenario = project.scenario(
        files={"f/.env": f"KEY={KEY}"}, fixture="f", network=[OUTSIDE], verify=[check, "cat out.txt; false"]
    )
    agent = project.python_agent(source, provider={"base_url": provider.url, "key_env": "KEY"})
    done = project.cli("run", scenario, "-p", agent, env={"KEY": KEY}, expect=1)
    detail = project.json("show", "last")
    assert [check["verdict"] for check in detail["checks"]] == ["passed", "failed"] and "*" * len(KEY) in detail[
        "reply"
    ]
    assert "holds a key or secret" in done.stderr
    assert "canary" not in done.stdout + done.stderr and project.stored_files_with("canary") == []


def test_a_missing_secret_is_named_before_anything_runs(project):
    agent = project.agent("true", secrets={"TOKEN": {"from_env": "STAGING", "hosts": ["a.example"]}})
    assert "agent.yaml:4: STAGING is not set" in project.cli("run", project.scenario(), "-p", agent, expect=2).stderr
