"""Which step of a script answers a request. Only the request decides, so any number of runs can share a server."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from proveout.script import Script, ScriptedCall, ScriptedUsage, Step

_SHELL_TOOLS = ("shell", "bash", "exec_command", "run_shell_command")
_SIDE_ANSWER = Step(say="Scripted session")
_AFTER_THE_END = Step(say="The script has no more steps.")
_BYTES_PER_TOKEN = 4
_PIECE_CHARACTERS = 24


class ScriptError(Exception):
    """The script asks for something that this agent cannot do."""


@dataclass(frozen=True)
class Prompt:
    model: str
    answers_so_far: int
    tools: Mapping[str, Any]
    """Each tool's JSON schema, by name."""
    size_bytes: int
    warm_up: bool = False


@dataclass(frozen=True)
class Answer:
    model: str
    number: int
    text: str
    calls: tuple[ScriptedCall, ...]
    usage: ScriptedUsage

    def numbered_calls(self, prefix: str) -> Iterator[tuple[str, ScriptedCall]]:
        return ((f"{prefix}_scripted_{self.number}_{place}", call) for place, call in enumerate(self.calls))


def play(script: Script, prompt: Prompt) -> Answer:
    if prompt.warm_up:
        return Answer(prompt.model, prompt.answers_so_far - 1, "", (), ScriptedUsage(input_tokens=0, output_tokens=0))
    if not prompt.tools and any(step.shell or step.tools for step in script.steps):
        step = _SIDE_ANSWER  # An agent asking for a title or a summary.
    else:
        step = script.steps[prompt.answers_so_far] if prompt.answers_so_far < len(script.steps) else _AFTER_THE_END
    calls = (*(_shell_call(command, prompt.tools) for command in step.shell), *step.tools)
    written = len(step.say) + sum(len(json.dumps(call.arguments)) for call in calls)
    usage = step.usage or ScriptedUsage(
        input_tokens=prompt.size_bytes // _BYTES_PER_TOKEN + 1, output_tokens=written // _BYTES_PER_TOKEN + 1
    )
    return Answer(prompt.model, prompt.answers_so_far, step.say, calls, usage)


def pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE_CHARACTERS] for start in range(0, len(text), _PIECE_CHARACTERS)]


def _shell_call(command: str, tools: Mapping[str, Any]) -> ScriptedCall:
    name = next((name for name in tools if name.lower() in _SHELL_TOOLS), None)
    if name is None:
        raise ScriptError(f"the script has a 'shell' step, but the agent offers only these tools: {', '.join(tools)}")
    schema = tools[name] or {}
    parameter = "cmd" if "cmd" in schema.get("properties", ()) else "command"
    return ScriptedCall(name, dict.fromkeys(schema.get("required", ()), "scripted step") | {parameter: command})
