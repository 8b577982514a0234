import json
import os
import pty
import re
import resource

import pytest

from tests.support.project import by_profile

SOLVE = "echo hello > out.txt"


def test_a_run_goes_through_the_designed_events(project):
    run = project.run_one(project.scenario(), project.agent(SOLVE), expect=0)
    events = project.events()
    assert [event["type"] for event in events] == [
        *("ProfileSaved", "SubmissionAccepted", "RequestSubmitted", "RunQueued", "RunStarted", "HarCaptured"),
        *("TurnFinished", "CheckExecuted", "EvidenceSealed", "TurnJudged", "RunFinished", "RunAttributed"),
        "ReportPublished",
    ]
    assert project.events(run["id"]) == [event for event in events if "run" in event]
    published = events[-1]["report"]
    stored = (project.home / "blobs" / published[:2] / published[2:]).read_text()
    assert stored == project.cli("report", "last", "--format", "json").stdout


def test_a_matrix_is_reported_in_the_shared_shape(project):
    for name in ("a", "b", "skipped"):
        project.scenario(f"suite/{name}")
    options = ["--repeat", "2", "--exclude", "skip*", "--name", "nightly 1.0"]
    report = project.run("suite", project.agent(SOLVE), "nop", more=options, expect=1)
    assert report["planned"] == len(report["runs"]) == 8
    counts = {"passed": 4, "failed": 4, "error": 0, "cancelled": 0, "pending": 0}
    assert report["summary"] == counts | {"score": 0.5, "capability_score": 0.5, "causes": {"capability_gap": 4}}
    assert {label: entry["summary"]["score"] for label, entry in report["by_profile"].items()} == {
        "agent@1": 1,
        "nop@1": 0,
    }
    expected = {
        "attempt": 1,
        "scenario": "a",
        "outcome": "passed",
        "turns": 1,
        "gates": {"select": "passed"},
        "criteria": {},
    }
    assert expected.items() <= report["runs"][0].items()
    assert report["runs"][0]["usage"]["input_tokens"] is None
    assert project.json("runs", "nightly 1.0") == project.json("runs") == report
    assert project.json("show", "nightly 1.0.2")["id"] == report["runs"][1]["id"]
    assert project.json("submissions")["submissions"][0]["summary"] == report["summary"]
    project.cli("report", report["submission"], "-o", "report.md")
    assert "| all | 4/8 (50%) | 4/8 (50%) |" in (project.folder / "report.md").read_text()


@pytest.mark.parametrize(("minimum", "code"), [("0.5", 0), ("0.51", 1)])
def test_min_score_decides_the_exit_status(project, minimum, code):
    assert (
        project.run(project.scenario(), project.agent(SOLVE), "nop", more=["--min-score", minimum], expect=code)[
            "planned"
        ]
        == 2
    )


def test_no_more_runs_are_under_way_than_asked_for(project):
    project.run(project.scenario(), project.agent(f"sleep 0.3; {SOLVE}"), more=["--repeat", "6", "-n", "2"], expect=0)
    under_way = most = 0
    for event in project.events():
        under_way += {"RunStarted": 1, "RunFinished": -1}.get(event["type"], 0)
        most = max(most, under_way)
    assert most == 2


def test_the_timeout_multiplier_stretches_the_agents_time(project):
    scenario, agent = project.scenario(limits={"wall_seconds": 0.2}), project.agent(f"sleep 1; {SOLVE}")
    assert project.run_one(scenario, agent)["cause"] == "time_bound"
    assert project.run_one(scenario, agent, more=["--timeout-multiplier", "100"])["outcome"] == "passed"


def test_profiles_are_frozen_as_numbered_versions_down_to_their_files(project):
    scenario, agent = project.scenario(), project.agent("cp $PROVEOUT_FILES/answer out.txt", files={"answer": "answer"})
    labels = []
    for content in ("hello", "wrong", "hello"):
        project.write("answer", content)
        labels.append(project.run_one(scenario, agent)["profile"])
    assert labels == ["agent@1", "agent@2", "agent@1"]
    (project.folder / "answer").unlink()
    runs = project.run(scenario, "agent@1", "agent")["runs"]
    assert [(run["profile"], run["outcome"]) for run in runs] == [("agent@1", "passed"), ("agent@2", "failed")]


@pytest.mark.parametrize(
    ("scenario", "profile", "message"),
    [
        (
            "task: x\nverify: x\nfixture: fixtur/\n",
            "agent: nop",
            "s.yaml:3: fixture 'fixtur/' does not exist. Did you mean 'fixture'?",
        ),
        ("task: x\nverfy: x\n", "agent: nop", "s.yaml:2: unknown key 'verfy'. Did you mean 'verify'?"),
        ("task: x\n\tverify: x\n", "agent: nop", "s.yaml:2: not valid YAML"),
        (
            "task: x\nverify: x\n",
            "\nagent: claude",
            "p.yaml:2: agent: unknown agent 'claude'. Did you mean 'claude-code'?",
        ),
        ("task: x\nverify: x\n", "agent: claude-code", "p.yaml:1: ANTHROPIC_API_KEY is not set. Export it"),
        (
            "task: x\nverify: x\n",
            "command: x\nprovider:\n  kind: openai\n  key_env: MY_KEY",
            "p.yaml:4: MY_KEY is not set",
        ),
        ("task: x\nverify: x\n", "agent: oracle", "s.yaml:1: the oracle runs a scenario's solution. Add 'solution"),
    ],
    ids=["fixture", "key", "yaml", "agent", "default key", "named key", "solution"],
)
def test_a_mistake_exits_2_before_anything_is_logged(project, scenario, profile, message):
    project.write("fixture/a", "")
    done = project.cli("run", project.write("s.yaml", scenario), "-p", project.write("p.yaml", profile), expect=2)
    assert message in done.stderr and done.stdout == ""
    assert project.events() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rn", "run"),
        ("run task", "--profile"),
        ("run gone -p nop", "gone: no such file"),
        ("run task -p orakle", "Did you mean 'oracle'?"),
        ("run task -p nop --min-score 80", "write 0.8"),
        ("run task -p nop --repeat 1000000", "at most 100,000"),
        ("run task -p nop --include none", "leave no scenario"),
        ("show nothing.1.1", "there is no run"),
        ("report last", "submitted nothing"),
    ],
)
def test_a_bad_command_line_exits_2_with_advice(project, arguments, message):
    project.scenario()
    assert message in project.cli(*arguments.split(), expect=2).stderr


def test_an_agents_escape_codes_never_reach_the_terminal(project):
    noise = r"printf 'a\033]0;title\007b\033[2Jc\n'"
    done = project.cli(
        "run", project.scenario(verify="cat out.txt; false"), "-p", project.agent(f"{noise} | tee out.txt"), expect=1
    )
    for output in (done.stdout, *(project.cli(command, "last").stdout for command in ("show", "logs", "report"))):
        assert "title" in output and not re.search("[\x1b\x07]", output)


def test_a_terminal_shows_the_runs_under_way(project):
    screen, terminal = pty.openpty()
    agent = project.agent(f"sleep 1.5; {SOLVE}")
    process = project.start("run", project.scenario(), "-p", agent, "--json", stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"[1/1] passed" not in shown:
        shown += os.read(screen, 65536)
    assert b"0 of 1 done, 1 running" in shown
    assert by_profile(json.loads(process.communicate()[0]))["agent"]["outcome"] == "passed"
    os.close(screen)


def test_a_reader_that_leaves_does_not_change_the_exit_status(project):
    process = project.start("run", project.scenario(), "-p", "nop")
    process.stdout.close()
    process.stderr.close()
    assert process.wait() == 1


def test_a_low_limit_on_open_files_does_not_break_concurrent_runs(project):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    agent, options = project.agent(f"sleep 1; {SOLVE}"), ["--repeat", "16", "-n", "16"]
    assert project.run(project.scenario(), agent, more=options, preexec_fn=lower_limit)["summary"]["passed"] == 16
