"""The real Claude Code from npm. Its sandbox has `network: none`, so it reaches only the test's own model."""

import atif
import pytest

from tests.support.project import verdict
from tests.support.upstream import assert_tokens_are_those_served, scripted_model

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
KEY = "sk-ant-dummy-0123456789"
FILES = {
    "fixture/calc.py": "def add(a, b):\n    return a - b\n",
    "fixture/tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}


def attempt(project, url, more=(), key=KEY, **limits):
    keys = {"task": "Make the test pass.", "verify": "python3 -m pytest", "protect": ["tests/**"], "network": "none"}
    scenario = project.scenario(files=FILES, fixture="fixture", limits={"wall_seconds": 120, **limits}, **keys)
    profile = project.profile(
        agent="claude-code", model="claude-sonnet-4-6", provider={"base_url": url, "key_env": "KEY"}
    )
    return project.run_one(scenario, profile, more=more, env={"KEY": key})


def test_claude_code_fixes_a_failing_test_and_the_tokens_are_those_served(project):
    path = "/workspace/calc.py"
    usage = {"input_tokens": 1205, "cache_read_tokens": 1000, "cache_write_tokens": 200, "output_tokens": 159}
    steps = [
        {"shell": ["python3 -m pytest"], "usage": usage},
        {"tools": [{"name": "Read", "arguments": {"file_path": path}}]},
        {"tools": [{"name": "Edit", "arguments": {"file_path": path, "old_string": "a - b", "new_string": "a + b"}}]},
        {"shell": ["python3 -m pytest"]},
        {"say": "The test passes now."},
    ]
    with scripted_model(*steps) as model:
        run = attempt(project, model.url)
    assert verdict(run) == ("passed", None, [])
    assert_tokens_are_those_served(run["usage"], model)
    assert run["usage"]["cache_write_tokens"] == 200
    detail = project.json("show", run["id"])
    calls = [(call["name"], call["is_error"]) for call in detail["tool_calls"]]
    assert calls == [("Bash", True), ("Read", False), ("Edit", False), ("Bash", False)]
    assert (detail["reply"], detail["changes"]["calc.py"]) == ("The test passes now.", "changed")
    assert run["usage"]["cost_usd"] > 0 and project.stored_files_with(KEY) == []
    assert (
        len(atif.Trajectory.model_validate_json(project.cli("logs", run["id"], "--atif").stdout).steps)
        == len(model.served) + 1
    )

    replayed = attempt(project, model.url, more=["--replay", run["id"]], key="")
    assert verdict(replayed) == ("passed", None, []) and replayed["usage"]["cost_usd"] == 0
    assert replayed["replay"] == {"source": run["id"], "first_difference": None}


def test_claude_code_that_only_says_done_fails(project):
    with scripted_model({"say": "Done."}) as model:
        assert verdict(attempt(project, model.url)) == ("failed", "capability_gap", ["false_completion"])


def test_a_refused_key_is_not_held_against_claude_code(project, upstream):
    refusal = {"type": "error", "error": {"type": "authentication_error", "message": "invalid x-api-key"}}
    server = upstream(lambda request: request.answer(refusal, 401, content_type="application/json"))
    run = attempt(project, server.url, wall_seconds=20)
    assert verdict(run)[:2] == ("error", "environment") and "invalid x-api-key" in run["evidence"]
    assert {headers["x-api-key"] for _, _, headers, _ in server.requests} == {KEY}


def test_claude_code_with_no_base_url_comes_through_the_proxy_and_recovers_from_faults(project):
    script = project.write("script.yaml", {"steps": [{"shell": "echo hello > out.txt"}, {"say": "Done."}]})
    faults = [{"calls": 1, "status": 429, "retry_after_seconds": 1}, {"calls": 3, "status": 500}]
    profile = project.profile(agent="claude-code", provider={"script": script}, env={"ANTHROPIC_BASE_URL": ""})
    run = project.run_one(project.scenario(network="none", faults=faults, limits={"wall_seconds": 120}), profile)
    assert (run["outcome"], run["tool_calls"]) == ("passed", 1)
    assert {entry["response"]["status"] for entry in project.har(run)} >= {200, 429, 500}
