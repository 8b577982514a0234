"""The `network` policy from inside a sandbox, against servers on loopback."""

import select
import socket

from tests.support.agents import HTTP, wheel
from tests.support.project import by_scenario
from tests.support.upstream import OUTSIDE, completion


def test_a_private_host_is_reached_only_where_it_is_named_and_refusals_are_evidence(project, upstream):
    plain, secure = (upstream(lambda r: r.answer(b"hello"), authority=ca) for ca in (None, project.trusted_authority()))
    policies = {"public": "public", "none": "none", "named": [OUTSIDE], "other-port": [f"{OUTSIDE}:1"]}
    check = f"{HTTP}\nassert fetch('{plain.url}')[1] == open('out.txt').read() == 'hello'"
    for name, network in policies.items():
        project.scenario(f"suite/{name}", {"h/c.py": check}, network=network, verifier="h", verify="python3 c.py")
    source = f"{HTTP}\nfetch('{plain.url}/?token=hunter2')\nopen('out.txt', 'w').write(fetch('{secure.url}')[1])"
    runs = by_scenario(project.run("suite", project.python_agent(source)))
    assert {name for name, run in runs.items() if run["outcome"] == "passed"} == {"named"}
    assert (len(plain.requests), len(secure.requests)) == (2, 1)
    assert f"the gateway refused {secure.place}" in " ".join(runs["public"]["notes"])
    assert "hunter2" not in str(project.har(runs["named"]))


def test_pip_installs_from_a_company_mirror_with_one_setting(project, upstream):
    def index(request):
        page = b'<a href="/greeting-1-py3-none-any.whl">greeting</a>'
        request.answer(wheel() if request.path.endswith(".whl") else page, content_type="text/html")

    mirror = upstream(index, authority=project.trusted_authority())
    line = "python3 -m pip install --retries 0 --target lib greeting && python3 lib/greeting.py > out.txt"
    agent = project.agent(line, env={"PIP_INDEX_URL": f"{mirror.url}/simple", "PIP_DISABLE_PIP_VERSION_CHECK": "1"})
    refused = project.run_one(project.scenario(), agent, expect=1)
    assert "PROVEOUT_ALLOW_HOSTS" in refused["notes"][0] and mirror.requests == []
    project.run(project.scenario(), agent, env={"PROVEOUT_ALLOW_HOSTS": mirror.place}, expect=0)


def test_a_company_proxy_carries_model_calls_and_tunnels(project, upstream):
    authority = project.trusted_authority()
    far = upstream(lambda request: request.answer(completion("hello")), authority=authority, names=["far.invalid"])

    def tunnel(request):
        with socket.create_connection(far.server_address) as onward:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {request.connection: onward, onward: request.connection}
            while data := (source := select.select(list(ends), [], [])[0][0]).recv(65536):
                ends[source].sendall(data)
        request.close_connection = True

    proxy = upstream(tunnel)
    source = f"""{HTTP}
assert chat()[0] == 200
os.environ["OPENAI_BASE_URL"] = "https://far.invalid/v1"
assert chat()[0] == 200
open("out.txt", "w").write(fetch("https://far.invalid:8443/")[1])"""
    agent = project.python_agent(source, provider={"base_url": "https://far.invalid/v1"})
    scenario = project.scenario(network=["far.invalid"])
    project.run(scenario, agent, env={"HTTPS_PROXY": f"http://me:proxy-password@{proxy.place}"}, expect=0)
    assert [path for _, path, _, _ in proxy.requests] == ["far.invalid:443", "far.invalid:443", "far.invalid:8443"]
    assert {headers["proxy-authorization"] for _, _, headers, _ in proxy.requests} == {"Basic bWU6cHJveHktcGFzc3dvcmQ="}
    assert project.stored_files_with("proxy-password") == []
