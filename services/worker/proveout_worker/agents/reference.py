"""The reference agent: a model, a shell and a way to write files. It runs inside the sandbox, as a `command` agent.

Started by path, with the folder that holds the `openai` package as its argument. It imports nothing of Proveout's.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MAX_STEPS = 200
SHELL_SECONDS = 600
RESULT_CHARACTERS = 30_000

INSTRUCTIONS = """You are a coding agent. The current folder is your workspace, and nobody is there to answer questions.
Use the tools to do the task, and check your work. End with a short account of what you did, or of what stopped you."""


def tool(name: str, description: str, *parameters: str) -> Any:
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in parameters}, "required": parameters}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    tool("shell", "Run a shell command in the workspace. Returns its output and exit status.", "command"),
    tool("write_file", "Create or replace a text file, and the folders above it.", "path", "content"),
]


def shell(command: str) -> str:
    # A file and not a pipe, which a server started in the background would hold open.
    with tempfile.TemporaryFile() as output:
        program = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
        process = subprocess.Popen(
            [program, "-c", command], stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            ending = f"exit status {process.wait(SHELL_SECONDS)}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            ending = f"stopped after {SHELL_SECONDS} seconds"
        size, half = os.fstat(output.fileno()).st_size, RESULT_CHARACTERS // 2
        if size <= RESULT_CHARACTERS:
            text = os.pread(output.fileno(), size, 0)
        else:
            text = os.pread(output.fileno(), half, 0) + b"\n[...]\n" + os.pread(output.fileno(), half, size - half)
    return f"{text.decode(errors='replace').rstrip()}\n[{ending}]".lstrip("\n")


def write_file(path: str, content: str) -> str:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content, encoding="utf-8")
    return f"wrote {path}"


def use_tool(name: str, arguments: str) -> str:
    tools: dict[str, Any] = {"shell": shell, "write_file": write_file}
    if name not in tools:
        return f"error: there is no tool '{name}'"
    try:
        return str(tools[name](**json.loads(arguments or "{}")))
    except (OSError, TypeError, ValueError) as error:
        return f"error: {error}"


def main() -> int:
    sys.path.append(sys.argv[1])
    import openai

    client = openai.OpenAI()
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": sys.stdin.read()}]
    for _ in range(MAX_STEPS):
        try:
            answer = client.chat.completions.create(model=os.environ["PROVEOUT_MODEL"], messages=messages, tools=TOOLS)
        except openai.APIError as error:
            print(f"the model call failed: {error}", file=sys.stderr)
            return 1
        message = answer.choices[0].message
        # Whole, since some providers want fields of their own back, such as reasoning or a signature.
        messages.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            print(message.content or "")
            return 0
        for call in message.tool_calls:
            result = use_tool(call.function.name, call.function.arguments) if call.type == "function" else "error"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    print(f"I stopped after {MAX_STEPS} steps without finishing.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
