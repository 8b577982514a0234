import gzip
import json
import threading

import pytest
import trustme

from tests.support.agents import HTTP
from tests.support.project import by_profile, verdict
from tests.support.upstream import assert_tokens_are_those_served, completion, scripted_model

KEY = "sk-canary-0123456789abcdef"


def provider(server):
    return {"base_url": f"{server.url}/v1", "key_env": "REAL_KEY"}


@pytest.fixture(autouse=True)
def real_key(project):
    project.env["REAL_KEY"] = KEY


def test_the_token_is_swapped_for_the_key_which_is_stored_nowhere(project, upstream):
    server = upstream(lambda request: request.answer(completion(), set_cookie="session=cookie-canary"))
    agent = project.python_agent(f"{HTTP}\nprint(chat()[0], chat('guessed')[0])", provider=provider(server))
    run = project.run_one(project.scenario(network="none"), agent)
    ((_, path, headers, _),) = server.requests
    assert (path, headers["authorization"], headers["host"]) == ("/v1/chat/completions", f"Bearer {KEY}", server.place)
    assert project.reply(run) == "200 401\n"
    assert (run["usage"]["calls"], run["usage"]["input_tokens"], run["usage"]["cache_read_tokens"]) == (1, 10, None)
    assert json.loads(project.har(run)[0]["response"]["content"]["text"]) == completion()
    assert project.stored_files_with(KEY) == project.stored_files_with("cookie-canary") == []


def test_a_key_that_the_provider_echoes_reaches_neither_agent_nor_store(project, upstream):
    def refuse(request):
        body = json.dumps({"error": {"message": f"Incorrect key {request.headers['authorization']}"}})
        request.answer(gzip.compress(body.encode()), 401, content_encoding="gzip", x_echo=KEY)

    agent = project.python_agent(f"{HTTP}\nprint(chat())", provider=provider(upstream(refuse)))
    run = project.run_one(project.scenario(), agent, expect=3)
    assert verdict(run) == ("error", "environment", []) and "HTTP 401: Incorrect key" in run["evidence"]
    assert "Incorrect key" in project.reply(run)
    assert project.stored_files_with(KEY) == []


def test_the_token_stops_working_before_checks_run(project, upstream):
    server = upstream(lambda request: request.answer(completion()))
    scenario = project.scenario(
        files={"h/check.py": f"{HTTP}\nassert chat()[0] == 401"}, verifier="h", verify="python3 check.py"
    )
    project.run(scenario, project.agent("true", provider=provider(server)), expect=0)
    assert server.requests == []


def test_a_stream_is_passed_on_as_it_comes_and_recorded_whole(project, upstream):
    seen = threading.Event()
    first, second = (
        f'data: {{"choices": [{{"delta": {{"content": "{text}"}}}}]}}\n\n'.encode() for text in ("one", "é")
    )
    cut = second.index("é".encode()) + 1

    def stream(request):
        if request.command == "GET":
            seen.set()
            return request.answer(b"")
        request.begin_stream()
        request.chunk(first + second[:cut])
        assert seen.wait(60)
        for piece in (second[cut:], b"data: [DONE]\n\n", b""):
            request.chunk(piece)
        return None

    source = f"""{HTTP}
base, headers = os.environ["OPENAI_BASE_URL"], {{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
answer = urllib.request.urlopen(urllib.request.Request(base + "/chat/completions", b"{{}}", headers))
first = answer.readline()
fetch(base + "/seen", **headers)
print((first + answer.read()).decode(), end="")"""
    run = project.run_one(project.scenario(), project.python_agent(source, provider=provider(upstream(stream))))
    whole = (first + second).decode() + "data: [DONE]\n\n"
    assert project.reply(run) == project.har(run)[0]["response"]["content"]["text"] == whole
    assert "usage_incomplete" in run["flags"] and run["usage"]["input_tokens"] is None


def test_a_call_cut_off_by_the_deadline_is_recorded_and_is_not_the_providers_fault(project, upstream):
    def stall(request):
        request.begin_stream()
        request.chunk(b'data: {"choices": [{"delta": {"content": "thinking"}}]}\n\n')
        request.rfile.read(1)

    agent = project.python_agent(f"{HTTP}\nchat()", provider=provider(upstream(stall)))
    run = project.run_one(project.scenario(limits={"wall_seconds": 4}), agent)
    assert verdict(run) == ("failed", "time_bound", ["timed_out", "usage_incomplete"])
    assert "thinking" in project.har(run)[0]["response"]["content"]["text"]


def test_a_provider_is_trusted_only_with_a_certificate_that_verifies(project, upstream):
    trusted = trustme.CA()
    servers = {
        name: upstream(lambda r: r.answer(completion()), authority=ca)
        for name, ca in (("good", trusted), ("bad", trustme.CA()))
    }
    trusted.cert_pem.write_to_path(project.folder / "ca.pem")
    source = f"{HTTP}\nif all(chat()[0] == 200 for _ in range(8)): open('out.txt', 'w').write('hello')"
    agents = [project.python_agent(source, name, provider=provider(server)) for name, server in servers.items()]
    runs = by_profile(project.run(project.scenario(), *agents, env={"SSL_CERT_FILE": str(project.folder / "ca.pem")}))
    assert (runs["good"]["outcome"], runs["bad"]["cause"]) == ("passed", "environment")
    assert "ertificate verify failed" in runs["bad"]["evidence"] and servers["bad"].requests == []


SDKS = {
    "openai": """import openai
client, asked = openai.OpenAI(), {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
print(client.chat.completions.create(**asked).choices[0].message.content)
chunks = client.chat.completions.create(**asked, stream=True, stream_options={"include_usage": True})
print("".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices))""",
    "anthropic": """import anthropic
client, asked = anthropic.Anthropic(), {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
print(client.messages.create(**asked).content[0].text)
with client.messages.stream(**asked) as stream:
    print(stream.get_final_text())""",
}


@pytest.mark.parametrize("kind", SDKS)
def test_official_sdks_get_the_script_and_the_run_gets_the_tokens_served(project, kind):
    usage = {"input_tokens": 1205, "cache_read_tokens": 1000, "output_tokens": 159, "reasoning_tokens": 40}
    text = "A longer answer, in several pieces: é\u2028😀"
    with scripted_model({"say": text, "usage": usage}) as model:
        agent = project.python_agent(SDKS[kind], provider={"kind": kind, "base_url": model.base_url(kind)})
        run = project.run_one(project.scenario(), agent)
    assert project.reply(run) == f"{text}\n" * len(model.served)
    assert_tokens_are_those_served(run["usage"], model)
