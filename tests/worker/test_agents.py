from tests.support.project import by_profile, verdict
from tests.support.upstream import assert_tokens_are_those_served, scripted_model

ACP_AGENT = """
import json, sys, time
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "initialize":
        send(id=asked["id"], result={"protocolVersion": 1})
    elif asked["method"] == "session/new":
        send(id=asked["id"], result={"sessionId": "s"})
    elif asked["method"] == "session/prompt":
        ON_PROMPT
"""
ASKS_PERMISSION = """
        kinds = ("reject_once", "allow_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        send(id="p", method="session/request_permission",
             params={"sessionId": "s", "toolCall": {"toolCallId": "t"}, "options": options})
        if json.loads(input())["result"]["outcome"]["optionId"] == "allow_once":
            open("out.txt", "w").write(asked["params"]["prompt"][0]["text"])
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Wrote it."}}
        send(method="session/update", params={"sessionId": "s", "update": update})
        send(id=asked["id"], result={"stopReason": "end_turn"})
"""


def test_the_reference_agent_uses_its_tools_and_its_tokens_come_from_the_wire(project):
    steps = [
        {"tools": [{"name": "write_file", "arguments": {"path": "d/a", "content": "héllo"}}, {"name": "guess"}]},
        {
            "shell": ["sed s/é/e/ d/a | tee out.txt"],
            "usage": {"input_tokens": 1205, "cache_read_tokens": 1000, "output_tokens": 9},
        },
        {"say": "Done."},
    ]
    with scripted_model(*steps) as model:
        profile = project.profile(agent="reference", model="m", provider={"base_url": f"{model.url}/v1"})
        run = project.run_one(project.scenario(network="none"), profile, expect=0)
    assert_tokens_are_those_served(run["usage"], model)
    assert run["scripted"]
    results = [(call["name"], call["result"]) for call in project.json("show", run["id"])["tool_calls"]]
    assert results == [
        ("write_file", "wrote d/a"),
        ("guess", "error: there is no tool 'guess'"),
        ("shell", "hello\n[exit status 0]"),
    ]


def test_the_oracle_runs_the_solution_with_the_files_beside_it(project):
    files = {"solution/solve.sh": 'cp "$(dirname "$0")/answer" out.txt\r\n', "solution/answer": "hello"}
    runs = by_profile(
        project.run(project.scenario(files=files, solution="solution/solve.sh"), "oracle", "nop", expect=1)
    )
    assert (verdict(runs["oracle"]), verdict(runs["nop"])) == (("passed", None, []), ("failed", "capability_gap", []))


def test_acp_agents_are_driven_and_their_protocol_faults_are_their_own(project):
    behaviours = {
        "asks": ASKS_PERMISSION.strip(),
        "dies": "sys.exit(9)",
        "errs": 'send(id=asked["id"], error={"code": -32603, "message": "boom"})',
        "babbles": 'print("debug"); send(id=asked["id"], result={"stopReason": "end_turn"})',
        "garbles": 'send(method="session/update", params={"update": 1}); send(id=asked["id"], error="boom")',
        "hangs": "time.sleep(600)",
    }
    profiles = [
        project.profile(
            name,
            agent="acp",
            command="python3 $PROVEOUT_FILES/a.py",
            files={"a.py": project.write(f"{name}.py", ACP_AGENT.replace("ON_PROMPT", code))},
        )
        for name, code in behaviours.items()
    ]
    runs = by_profile(project.run(project.scenario(limits={"wall_seconds": 5}), *profiles))
    assert {name: verdict(run)[:2] for name, run in runs.items()} == {
        "asks": ("passed", None),
        "dies": ("failed", "product_bug"),
        "errs": ("failed", "product_bug"),
        "babbles": ("failed", "product_bug"),
        "garbles": ("failed", "product_bug"),
        "hangs": ("failed", "time_bound"),
    }
    assert project.reply(runs["asks"]) == "Wrote it."
    assert "status 9" in runs["dies"]["evidence"] and "boom" in runs["errs"]["evidence"]
    assert "session/request_permission" in project.cli("logs", runs["asks"]["id"], "--acp").stdout
