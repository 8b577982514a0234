"""Things for agents that run in a sandbox."""

import io
import textwrap
import zipfile

HTTP = """
import json, os, urllib.error, urllib.request

def fetch(url, body=None, **headers):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=60) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode(errors="replace")
    except OSError as error:
        return None, str(error)

def chat(key=None, **more):
    body = {"model": "m", "messages": [{"role": "user", "content": "hi"}], **more}
    key = key or os.environ["OPENAI_API_KEY"]
    return fetch(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, Authorization=f"Bearer {key}")
"""


def wheel(more_files=None):
    """`greeting` 1, which prints hello when it is imported."""
    files = {
        "greeting.py": "print('hello')",
        "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
        "greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in (files | (more_files or {})).items():
            archive.writestr(name, text)
    return content.getvalue()


ACP_AGENT = """
import json, os, subprocess, sys, time
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})
def finish(text, reason="end_turn"):
    update("agent_message_chunk", content={"type": "text", "text": text})
    send(id=asked["id"], result={"stopReason": reason})
prompts, chosen = [], {}
choices = [{"value": value, "name": value} for value in ("low", "high")]
options = [{"id": "e", "name": "E", "category": "thought_level", "type": "select", "currentValue": "low",
            "options": choices}]
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "initialize":
        send(id=asked["id"], result={"protocolVersion": 1})
    elif asked["method"] == "session/new":
        servers = asked["params"]["mcpServers"]
        send(id=asked["id"], result={"sessionId": "s", "configOptions": options})
    elif asked["method"] == "session/set_config_option":
        chosen[asked["params"]["configId"]] = asked["params"]["value"]
        send(id=asked["id"], result={"configOptions": options})
    elif asked["method"] == "session/prompt":
        prompts.append(asked["params"]["prompt"][0]["text"])
ON_PROMPT
"""


def acp_agent(project, on_prompt, name="agent", **keys):
    source = ACP_AGENT.replace("ON_PROMPT", textwrap.indent(textwrap.dedent(on_prompt), " " * 8))
    files = {"a.py": project.write(f"{name}.py", source), **keys.pop("files", {})}
    return project.profile(name, agent="acp", command="python3 $PROVEOUT_FILES/a.py", files=files, **keys)
