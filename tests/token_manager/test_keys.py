import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.errors import InputError
from proveout.home import Home
from proveout.profile import Profile, Provider, ProviderKind
from proveout.redaction import Redactor
from proveout_token_manager.key_store import KeyStore
from proveout_token_manager.keys import KeyRing
from proveout_token_manager.rotation import Rotation
from tests.support.agents import HTTP
from tests.support.upstream import completion


def labels(tmp_path, environment, agent="command", kind="openai", **provider):
    ring = KeyRing(environment, KeyStore(Home(tmp_path), environment), Redactor())
    keys = ring.keys_for(Profile(name="p", agent=agent, provider=Provider(kind=ProviderKind(kind), **provider)))
    return [(key.label, key.value, key.bearer) for key in keys]


@pytest.mark.parametrize("url", ["https://a.example/v1", "http://api.openai.com/v1", "https://api.openai.com:8443/v1"])
def test_a_custom_url_never_inherits_the_default_key(tmp_path, url):
    environment = {"OPENAI_API_KEY": "default-key"}
    assert labels(tmp_path, environment, base_url=url) == []
    assert labels(tmp_path, environment) == [("OPENAI_API_KEY", "default-key", False)]


def test_keys_come_from_mounted_files_however_they_were_saved(tmp_path):
    (tmp_path / "mount/..data").mkdir(parents=True)
    for name, content in (("a", b"first-key\n"), ("b", b"\xef\xbb\xbfsecond-key\r\n")):
        (tmp_path / "mount" / name).write_bytes(content)
    found = labels(tmp_path, {"OPENAI_API_KEY_FILE": str(tmp_path / "mount")})
    assert found == [("OPENAI_API_KEY_FILE:a", "first-key", False), ("OPENAI_API_KEY_FILE:b", "second-key", False)]
    with pytest.raises(InputError, match="OPENAI_API_KEY_FILE: cannot read"):
        labels(tmp_path, {"OPENAI_API_KEY_FILE": str(tmp_path / "gone")})


def test_claude_codes_sign_in_token_serves_claude_code_alone(tmp_path):
    environment = {"CLAUDE_CODE_OAUTH_TOKEN": "sign-in-token"}
    assert labels(tmp_path, environment, "claude-code", "anthropic") == [
        ("CLAUDE_CODE_OAUTH_TOKEN", "sign-in-token", True)
    ]
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY is not set"):
        labels(tmp_path, environment, "command", "anthropic")


@given(st.sets(st.sampled_from("abcd")), st.sets(st.sampled_from("abcd")))
def test_fit_keys_are_taken_evenly_and_a_cooled_one_returns(benched, cooling):
    rotation = Rotation()
    for label in benched:
        rotation.bench(label)
    for label in cooling:
        rotation.cool(label, 10, now=0)
    for now, fit in ((5, set("abcd") - benched - cooling), (11, set("abcd") - benched)):
        assert sorted(rotation.take("abcd", now) for _ in fit) == sorted(fit)


def add(project, label, server, *more, kind="openai"):
    project.cli("keys", "add", label, "--provider", kind, "--base-url", server.url, *more, typed=f"canary-{label}\n")


def test_stored_keys_take_turns_cool_on_429_and_are_benched_on_401(project, upstream):
    def answer(request):
        status = {"revoked": 401, "limited": 429}.get(request.headers["authorization"].rpartition("-")[2], 200)
        request.answer(completion(), status, retry_after=600)

    server = upstream(answer)
    for label in ("one", "revoked", "limited", "two", "idle"):
        add(project, label, server)
    project.cli("keys", "disable", "idle")
    agent = project.python_agent(f"{HTTP}\nprint(*(chat()[0] for _ in range(8)))", provider={"base_url": server.url})
    run = project.run_one(project.scenario(), agent)
    used = [headers["authorization"].rpartition("-")[2] for _, _, headers, _ in server.requests]
    assert used == ["one", "revoked", "limited", "two", "one", "two", "one", "two"]
    assert project.reply(run) == "200 503 429 200 200 200 200 200\n"
    events = project.events()
    changes = [(event["label"], event["change"]) for event in events if event["type"] == "KeyChanged"]
    assert changes[-3:] == [("idle", "disabled"), ("revoked", "benched"), ("limited", "cooling")]
    assert sorted(event["key_label"] for event in events if event["type"] == "ExchangeRecorded") == sorted(used)

    checked = {key["label"]: key["ok"] for key in project.json("keys", "check", expect=1)["keys"]}
    assert checked == {"one": True, "revoked": False, "limited": None, "two": True}
    project.cli("keys", "enable", "idle")
    assert not any(key["disabled"] for key in project.json("keys", "list")["keys"])
    project.cli("keys", "remove", "revoked")
    listed = project.cli("keys", "list").stdout
    assert "idle" in listed and "revoked" not in listed and "canary" not in listed
    assert project.stored_files_with("canary") == []


def test_a_stored_key_goes_to_no_other_origin_and_opens_only_with_its_master_key(project, upstream, tmp_path):
    bound, other = upstream(None), upstream(None)
    add(project, "mine", bound)
    agent = project.agent("true", provider={"base_url": other.url, "keys": ["mine"]})
    assert f"is for {bound.url} only" in project.cli("run", project.scenario(), "-p", agent, expect=2).stderr
    master = tmp_path / "config/proveout/master.key"
    assert stat.S_IMODE(master.stat().st_mode) == 0o600
    kept = master.read_text()
    master.unlink()
    assert (
        "master.key is missing"
        in project.cli("keys", "add", "b", "--provider", "openai", typed="another-key", expect=2).stderr
    )
    assert project.json("keys", "list", env={"PROVEOUT_MASTER_KEY": kept})["keys"][0]["label"] == "mine"
    assert project.run_one("task", "nop")["outcome"] == "failed"


def test_a_bearer_token_replaces_the_api_key_header(project, upstream):
    server = upstream(lambda request: request.answer({"type": "message"}))
    add(project, "token", server, "--bearer", kind="anthropic")
    source = f"""{HTTP}
headers = {{"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-beta": "own"}}
fetch(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {{"model": "m"}}, **headers)"""
    project.run(
        project.scenario(), project.python_agent(source, provider={"kind": "anthropic", "base_url": server.url})
    )
    headers = server.requests[0][2]
    assert (headers["authorization"], headers["x-api-key"]) == ("Bearer canary-token", None)
    assert headers["anthropic-beta"] == "own,oauth-2025-04-20"


def test_an_unreadable_key_file_does_not_switch_off_redaction(tmp_path):
    environment = {"OPENAI_API_KEY": "canary-one", "OPENAI_API_KEY_FILE": "/nowhere", "GITHUB_TOKEN": "canary-two"}
    KeyRing(environment, KeyStore(Home(tmp_path), environment), redactor := Redactor())
    assert b"canary" not in redactor.whole(b"canary-one canary-two")


def test_a_key_pasted_in_the_wrong_place_is_not_repeated(project):
    for line in ("keys add a sk-canary-123 --provider openai", "keys remove sk-canary-123"):
        assert "canary" not in project.cli(*line.split(), expect=2).stderr


def test_geminis_way_of_refusing_a_key_benches_it(project, upstream):
    def answer(request):
        refused = request.headers["authorization"].endswith("bad")
        request.answer(
            {"error": {"details": [{"reason": "API_KEY_INVALID"}]}} if refused else completion(),
            400 if refused else 200,
        )

    server = upstream(answer)
    for label in ("bad", "good"):
        add(project, label, server)
    agent = project.python_agent(f"{HTTP}\nprint(*(chat()[0] for _ in range(3)))", provider={"base_url": server.url})
    assert project.reply(project.run_one(project.scenario(), agent)) == "503 200 200\n"
