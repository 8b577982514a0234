"""Every built-in agent at its pinned version. With `network: none`, each reaches only the test's own servers."""

import json
import re

import pytest

from proveout.agents.built_in import BUILT_IN
from tests.support.equipment import http_server, skill, stdio_server, vsix
from tests.support.project import verdict
from tests.support.upstream import assert_tokens_are_those_served, scripted_model

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
MODELS = {
    "chat": "gpt-5.4",
    "responses": "gpt-5.5",
    "websocket": "gpt-5.5",
    "messages": "claude-sonnet-4-6",
    "gemini": "gemini-3-pro-preview",
}
PACKAGED = {name: agent for name, agent in BUILT_IN.items() if agent.package}
EVERY_WIRE = [(name, wire.value) for name, agent in PACKAGED.items() for wire in agent.wires]
KEY = "sk-dummy-0123456789"
TASK = "Write hello and world, a line each, to out.txt."
USAGE = {"input_tokens": 1205, "cache_read_tokens": 1000, "output_tokens": 159, "reasoning_tokens": 7}


def profile(project, agent, wire, model, **keys):
    kind = {"messages": "anthropic", "gemini": "gemini"}.get(wire, "openai")
    provider = {"base_url": model.base_url(kind), "key_env": "KEY", "wire": wire}
    project.env["KEY"] = KEY
    return project.profile(agent=agent, model=MODELS[wire], provider=provider, **keys)


def scenario(project, **keys):
    return project.scenario(task=TASK, network="none", limits={"wall_seconds": 240}, **keys)


def requests_of(project, run):
    entries = project.har(run)
    sent = [entry["request"].get("postData", {}).get("text", "") for entry in entries]
    return sent + [
        frame["data"] for entry in entries for frame in entry.get("_webSocketMessages", ()) if frame["type"] == "send"
    ]


def assert_it_asked_for_no_other_host(run):
    """As it would for telemetry or an update. VS Code's list of known models has no switch."""
    assert [note for note in run["notes"] if "vscode-cdn" not in note] == []


@pytest.mark.parametrize(("agent", "wire"), EVERY_WIRE)
def test_it_solves_a_scenario_over_two_prompts_and_its_tokens_are_those_served(project, agent, wire):
    first = [{"shell": ["echo hello > out.txt"], "usage": USAGE}, {"say": "Half of it is there."}]
    second = [{"shell": ["echo world >> out.txt"]}, {"say": "Both lines are there."}]
    # Only a request that holds the first turn's answers gets as far as the second turn's steps.
    continues = PACKAGED[agent].continues_session
    branches = [] if continues else [{"when": "Half of it is there.\n\nYour work so far", "steps": second}]
    checked = scenario(project, verify="test \"$(cat out.txt | xargs)\" = 'hello world'", max_iterations=3)
    with scripted_model(*first, *(second if continues else ()), branches=branches) as model:
        run = project.run_one(checked, profile(project, agent, wire, model, reasoning_effort="low"))
    assert (verdict(run), run["turns"]) == (("passed", None, []), 2), run
    assert_tokens_are_those_served(run["usage"], model)
    assert_it_asked_for_no_other_host(run)
    detail = project.json("show", run["id"])
    assert detail["reply"] == "Both lines are there."
    if PACKAGED[agent].driver == "acp":
        assert ["echo" in json.dumps(call) for call in detail["acp_tool_calls"]] == [True, True]
    statuses = {entry["response"]["status"] for entry in project.har(run)} - {403}
    assert statuses == ({101} if wire == "websocket" else {200})
    efforts = ('effort":"low"', 'level":"low"')
    assert any(effort in sent.lower().replace(" ", "") for sent in requests_of(project, run) for effort in efforts)
    assert project.stored_files_with(KEY) == []


@pytest.mark.parametrize("agent", [name for name, agent in PACKAGED.items() if agent.mcp])
def test_it_calls_mcp_tools_and_is_offered_a_skill_and_instructions(project, agent):
    keys = stdio_server(DELAY="3") | {
        "skills": skill(project),
        "agents_md": project.write("guide.md", "Mind the forklift."),
    }
    calls = [
        {"mcp": [{"server": server, "tool": "count_crates", "arguments": {"item": "figs"}}]}
        for server in ("depot", "far-depot")
    ]
    checked = scenario(project, verify="""test "$(cat crates.txt)" = "figs a \\$b 'c' $PROVEOUT_RUN_ID" """)
    with http_server() as url, scripted_model(*calls, {"say": "Counted."}) as model:
        keys["mcp_servers"].append({"name": "far-depot", "url": url})
        run = project.run_one(checked, profile(project, agent, PACKAGED[agent].wires[0].value, model, **keys))
    assert verdict(run) == ("passed", None, []), run
    assert_it_asked_for_no_other_host(run)
    results = [call["result"] for call in project.json("show", run["id"])["tool_calls"]]
    assert "41 crates of figs over stdio" in results[0] and "41 crates of figs over http" in results[1]
    sent = "".join(requests_of(project, run))
    assert "pallet-stacking" in sent and "Mind the forklift." in sent
    # Codex lists every skill by name alone, its own too.
    assert "How to load a wagon safely." in sent or agent == "codex"


def test_vscode_offers_an_extensions_tool_and_a_broken_extension_is_no_baseline_run(project):
    tool = {
        "name": "weigh_crate",
        "displayName": "Weigh",
        "modelDescription": "Weighs a crate.",
        "canBeReferencedInPrompt": True,
        "toolReferenceName": "weigh",
    }
    source = """const vscode = require("vscode");
    exports.activate = () => vscode.lm.registerTool("weigh_crate", {invoke: () => {
        require("fs").writeFileSync("/workspace/out.txt", "hello");
        return new vscode.LanguageModelToolResult([new vscode.LanguageModelTextPart("12 kg")]);
    }});"""
    good = project.write("good.vsix", vsix(source, contributes={"languageModelTools": [tool]}))
    bad = project.write("bad.vsix", vsix('exports.activate = () => { throw new Error("no scales"); };'))
    with scripted_model({"tools": [{"name": "weigh_crate"}]}, {"say": "Weighed."}) as model:
        runs = [
            project.run_one(scenario(project), profile(project, "vscode", "chat", model, extensions=[one]))
            for one in (good, bad)
        ]
    assert verdict(runs[0]) == ("passed", None, []) and "Weighs a crate." in "".join(requests_of(project, runs[0]))
    assert verdict(runs[1])[:2] == ("error", "environment") and "acme.scales did not start" in runs[1]["evidence"]


@pytest.mark.parametrize("agent", [name for name, agent in PACKAGED.items() if agent.mcp])
def test_a_server_that_starts_for_proveout_but_not_for_the_agent_is_no_baseline_run(project, agent):
    keys = stdio_server()
    once = "mkdir /tmp/started && exec python3 $PROVEOUT_FILES/server.py"
    keys["mcp_servers"][0] |= {"command": "sh", "args": ["-c", once]}
    with scripted_model({"shell": ["echo hello > out.txt"]}, {"say": "Done."}) as model:
        run = project.run_one(scenario(project), profile(project, agent, PACKAGED[agent].wires[0].value, model, **keys))
    assert verdict(run)[:2] == ("error", "environment") and "MCP server 'depot'" in run["evidence"], run


def test_a_version_is_resolved_on_saving_and_a_damaged_install_is_made_anew(project, tmp_path):
    project.env["PROVEOUT_CACHE"] = str(cache := tmp_path / "cache")
    script = project.write("script.yaml", {"steps": [{"say": "OK"}]})
    keys = {"agent": "gemini", "model": "gemini-2.5-pro", "provider": {"script": script}}
    project.cli("profile", "save", project.profile("newest", agent_version="latest", **keys))
    assert re.fullmatch(r"\d+\.\d+\.\d+", project.json("profile", "show", "newest")["agent_version"])
    assert (
        "there is no @google/gemini-cli@0.0.999"
        in project.cli(
            "run", scenario(project), "-p", project.profile(agent_version="0.0.999", **keys), expect=2
        ).stderr
    )

    def installs():
        return (
            "Installing @google/gemini-cli@0.72.0"
            in project.cli("run", scenario(project, verify="true"), "-p", project.profile(**keys)).stderr
        )

    assert [installs(), installs()] == [True, False]
    (cache / "agents/gemini-cli-0.72.0/node_modules/@google/gemini-cli/package.json").write_text('{"version": "0.1.0"}')
    assert installs()


def test_an_agent_can_read_its_own_install_and_cannot_change_it(project, tmp_path):
    project.env["PROVEOUT_CACHE"] = str(cache := tmp_path / "cache")
    folder = cache / "agents/gemini-cli-0.72.0"
    tries = f"test -f {folder}/package.json && ! touch {folder}/planted && echo hello > out.txt"
    with scripted_model({"shell": [tries]}, {"say": "Done."}) as model:
        run = project.run_one(scenario(project), profile(project, "gemini", "gemini", model))
    assert (run["outcome"], (folder / "planted").exists()) == ("passed", False), run
