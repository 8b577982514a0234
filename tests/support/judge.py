"""A judge's endpoint whose verdicts a test decides. It sees only what a real model would."""

import json
import re

from tests.support.upstream import completion

CITED = [{"file": "out.txt", "quote": "hello"}]


def passed(name, evidence=CITED):
    return {"criterion": name, "passed": True, "reason": "It is there.", "evidence": evidence}


def failed(name, reason="It is not there."):
    return {"criterion": name, "passed": False, "reason": reason}


def tool(name, /, **arguments):
    """A step for the scripted model."""
    return {"tools": [{"name": name, "arguments": arguments}]}


def submit(*verdicts):
    return tool("submit_verdicts", verdicts=list(verdicts))


def asked_about(body):
    return json.loads(body["messages"][1]["content"].rpartition("The criteria:\n")[2])


def listing(body):
    """The names at the top of the workspace."""
    return re.findall(r"^(\S+) \(\d+ bytes\)$", body["messages"][1]["content"], re.MULTILINE)


def start_judge(project, upstream, rule, speak=lambda body: "Please mend it.", **options):
    """`rule(id, body)` gives each verdict, and `speak(body)` the feedback."""

    def handler(request):
        body = json.loads(request.body)
        answer = completion(None if "tools" in body else speak(body), 1000, 100) | {"model": body["model"]}
        if "tools" in body:
            verdicts = [rule(one["id"], body) for one in asked_about(body)]
            function = {"name": "submit_verdicts", "arguments": json.dumps({"verdicts": verdicts})}
            answer["choices"][0]["message"]["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        request.answer(answer, content_type="application/json")

    server = upstream(handler, **options)
    project.env["JUDGE_BASE_URL"] = f"{server.url}/v1"
    return server


def bodies(server, *, judging=True):
    return [body for body in (json.loads(request[3]) for request in server.requests) if ("tools" in body) == judging]


def judge_requests(project, run):
    entries = json.loads(project.cli("logs", run["id"], "--judge").stdout)["log"]["entries"]
    return [json.loads(entry["request"]["postData"]["text"]) for entry in entries]


def verdicts(project, run):
    return {one["criterion"]: one for one in project.json("show", run["id"])["verdicts"]}


def prompts(project, run):
    return [turn["prompt"] for turn in project.json("show", run["id"])["conversation"]]
