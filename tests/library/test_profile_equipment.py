import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proveout.blobs import BlobStore
from proveout.definitions.fixtures import Hidden
from proveout.definitions.profile_source import ProfileSource
from proveout.errors import InputError
from proveout.variables import fill, shell_word
from proveout_worker.agents.prompts import Exchange, with_history
from tests.support.equipment import skill, vsix


@pytest.fixture
def profile(project):
    blobs, hidden = BlobStore.at(project.home / "blobs"), Hidden(project.home, {})
    skill(project)
    project.write("x.vsix", vsix(""))
    return lambda text: ProfileSource.load(project.folder / project.write("p.yaml", text)).freeze(
        blobs, hidden, lambda package: "9.9.9"
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("agent: copilot\nmodel: m\nextensions: [x.vsix]", "p.yaml:3: agent 'copilot' takes no 'extensions'"),
        ("agent: mini-swe-agent\nmodel: m\nskills: skills", "p.yaml:3: agent 'mini-swe-agent' takes no 'skills'"),
        ("{agent: mini-swe-agent, model: m, mcp_servers: [{name: a, command: a}]}", "takes no 'mcp_servers'"),
        ("{agent: vscode, model: m, extensions: ms-python.python}", "name a .vsix file"),
        ("{agent: claude-code, reasoning_effort: hihg}", "Did you mean 'high'?"),
        ("{agent: codex, provider: {wire: chat}}", "It speaks: responses, websocket"),
        ("{agent: copilot, model: claude-x, provider: {wire: websocket}}", "which https://api.anthropic.com does not"),
        ("{agent: codex, agent_version: ^0.177}", "'latest' or an exact version"),
        ("{agent: terminal, command: x}", "needs 'terminal"),
        ("{command: x, terminal: {ready: '('}}", "not a regular expression"),
        ("{command: x, mcp_servers: [{name: a}]}", "either command"),
        ("{command: x, mcp_servers: [{name: a b, command: a}]}", "part of each tool's name"),
        ("{command: x, mcp_servers: [{name: a, command: a}, {name: a, command: b}]}", "two are named 'a'"),
        (
            "{command: x, mcp_servers: [{name: a, url: 'https://a.example', headers: {Authorization: Bearer abc}}]}",
            "under 'secrets'",
        ),
        ("{command: x, mcp_servers: [{name: a, url: 'https://me:abc@a.example'}]}", "under 'secrets'"),
        ("{command: x, mcp_servers: [{name: a, command: a, env: {GITHUB_TOKEN: abc}}]}", "under 'secrets'"),
        ("{command: x, mcp_servers: [{name: a, command: a, env: {A: '${MINE}'}}]}", "your own variables never enter"),
        ("{command: x, skills: .}", "holds no SKILL.md"),
    ],
)
def test_what_an_agent_would_ignore_or_leak_is_refused(profile, text, complaint):
    with pytest.raises(InputError) as refusal:
        profile(text)
    assert complaint in str(refusal.value)


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        ("# Pallets\n", "SKILL.md:1: it should start with"),
        ("---\nname: a\n---\n", "'description' is missing"),
        ("---\nname: a\ndescription: Use when: stacking\n---\n", "SKILL.md:3: not valid YAML"),
        ("---\nname: ../a\ndescription: b\n---\n", "SKILL.md:2: a skill's name"),
    ],
)
def test_a_skill_that_agents_would_pass_over_is_refused(project, profile, manifest, complaint):
    project.write("skills/pallets/SKILL.md", manifest)
    with pytest.raises(InputError, match=complaint):
        profile("{command: x, skills: skills}")


def test_a_skill_is_the_same_however_it_is_named_or_was_saved(project, profile):
    clean = profile("{command: x, skills: skills}")
    manifest = project.folder / "skills/pallets/SKILL.md"
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    for path in ("skills/pallets", "skills/pallets/SKILL.md", "[skills, skills/pallets]"):
        assert profile(f"{{command: x, skills: {path}}}") == clean


def test_a_version_holds_exact_versions_of_all_that_is_installed(profile):
    codex = profile("{agent: codex, agent_version: latest}")
    assert (codex.agent_version, codex.agent_packages) == ("9.9.9", {"@agentclientprotocol/codex-acp": "2.14.1"})
    (extension,) = profile("{agent: vscode, model: m, extensions: x.vsix}").extensions
    assert (extension.id, extension.version) == ("acme.scales", "1.2.3")


@pytest.mark.parametrize(
    ("text", "kind", "wire"),
    [
        ("{agent: opencode, model: gpt-5.4}", "openai", "responses"),
        ("{agent: opencode, model: qwen, provider: {base_url: 'http://a.example/v1'}}", "openai", "chat"),
        ("{agent: opencode, model: gemini-3-pro}", "gemini", "gemini"),
        ("{agent: copilot, model: gemini-3-pro}", "gemini", "chat"),
        ("{agent: copilot, model: claude-x}", "anthropic", "messages"),
        ("{agent: copilot, model: m, provider: {kind: github}}", "github", "chat"),
        (
            "{agent: copilot, model: m, provider: {base_url: 'http://a.example', wire: messages}}",
            "anthropic",
            "messages",
        ),
        ("{agent: codex, provider: {base_url: 'http://a.example/v1'}}", "openai", "responses"),
        ("{agent: claude-code, provider: {kind: openai, base_url: 'http://a.example/v1'}}", "openai", None),
    ],
)
def test_the_wire_is_one_that_both_ends_speak(profile, text, kind, wire):
    provider = profile(text).provider
    assert (provider.kind, provider.wire) == (kind, wire)


@given(st.lists(st.sampled_from(["${A}", "$${A}", "$A", "'", '"', " ", "\\", "`id`", "*", "\n", "x"])).map("".join))
def test_the_shell_fills_an_argument_as_proveout_would(text):
    variables = {"A": "it's $(a) * "}
    done = subprocess.run(
        ["/bin/sh", "-c", f"printf '%s|' {shell_word(text)}"], env=variables, capture_output=True, text=True
    )
    assert done.stdout == f"{fill(text, variables)}|"


@given(st.integers(1, 120_000), st.lists(st.integers(0, 9000), min_size=1, max_size=50))
def test_a_prompt_with_history_fits_in_a_variable_and_keeps_both_its_ends(task_bytes, sizes):
    earlier = [
        Exchange("t" * task_bytes if number == 0 else "é" * size, "é" * size) for number, size in enumerate(sizes)
    ]
    prompt = with_history(earlier, "Try again.")
    assert prompt.startswith("t" * task_bytes) and prompt.endswith("Try again.") and len(prompt.encode()) < 131_000


@pytest.mark.parametrize(
    "server",
    [
        "command: acme, args: [--api-key, sk-live-12345]",
        "command: acme --token=sk-live-12345",
        "command: acme, env: {AWS_SECRET_ACCESS_KEY: sk-live-12345}",
        "command: acme, env: {DB: 'postgres://u:sk-live-12345@db/x'}",
        "url: 'https://a.example/mcp?key=sk-live-12345'",
        "url: 'https://a.example', headers: {X-Auth: sk-live-12345}",
    ],
)
def test_a_servers_credential_is_refused_wherever_it_is_written_and_is_not_repeated(profile, server):
    with pytest.raises(InputError, match="cannot hold the value") as refusal:
        profile(f"{{command: x, mcp_servers: [{{name: a, {server}}}]}}")
    assert "sk-live" not in str(refusal.value)


def test_a_servers_command_is_read_as_people_write_it(profile):
    written = "{name: a, command: python3 $PROVEOUT_FILES/s.py, args: [t], env: {API_KEY_FILE: /run/key, COOKIES: no}}"
    (server,) = profile(f"{{command: x, mcp_servers: [{written}]}}").mcp_servers
    assert (server.command, server.args) == ("python3", ("${PROVEOUT_FILES}/s.py", "t"))
