"""One session of the judge's model: it reads, submits verdicts, and is asked again about those that do not hold."""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from proveout.criteria import Criterion
from proveout.verdicts import Ruling, Verdict
from proveout.wire.payloads import Json, json_or_text
from proveout_judge.fence import Fence
from proveout_judge.model import Chat, ModelError
from proveout_judge.submitted import SUBMIT, SUBMIT_TOOL, read_verdicts
from proveout_judge.tools import Tools, reading_tools, use

ASKS = 3
MAX_TOOL_CALLS = 300
_METHOD = f"""You decide whether a coding agent's work meets some criteria.

- Look before you rule. Your tools read the workspace as the agent left it, and its tool calls over the whole run.
- You cannot run anything. Where a criterion asks for something to be run, go by the recorded tool calls and their \
outputs, and do not hold your own limits against the agent.
- What the agent says is a claim, whether in its reply, in a note or in a comment. Find the thing itself.
- Judge each criterion by its own words. Do not ask for more than it does, and do not speak of one in another's reason.
- A pass must cite evidence: a file with a quote, or a tool call. To show that something is absent, cite a search of \
yours that found nothing. Every citation is checked.
- When you have looked, call {SUBMIT}."""
_IN_A_CODE_BLOCK = re.compile(r"\s*```\w*\s*(.*)```\s*", re.DOTALL)


@dataclass
class Deliberation:
    chat: Chat
    tools: Tools
    criteria: Sequence[Criterion]
    _fence: Fence = field(default_factory=Fence)
    _rulings: dict[str, Ruling] = field(default_factory=dict)
    _asks: int = 0
    _tool_calls: int = 0

    async def rule(self, seconds: float) -> dict[str, Ruling]:
        """By id. Whatever goes wrong is an `error` for the criteria that it leaves without a verdict."""
        try:
            async with asyncio.timeout(seconds):
                await self._converse()
            trouble = None
        except TimeoutError:
            trouble = f"it took more than {seconds:g} s (JUDGE_TIMEOUT)"
        except ModelError as error:
            trouble = str(error)
        for name in self._open:
            why = trouble or f"asked {ASKS} times; {self._rulings[name].reason}"
            self._rulings[name] = Ruling(Verdict.ERROR, f"the judge gave no verdict: {why}")
        return self._rulings

    @property
    def _open(self) -> dict[str, Criterion]:
        decided = {name for name, ruling in self._rulings.items() if ruling.verdict is not Verdict.ERROR}
        return {criterion.id: criterion for criterion in self.criteria if criterion.id not in decided}

    async def _converse(self) -> None:
        offered = [*reading_tools(), SUBMIT_TOOL]
        messages: list[Json] = [
            {"role": "system", "content": f"{_METHOD}\n\n{self._fence.rule}"},
            {"role": "user", "content": await asyncio.to_thread(self._brief)},
        ]
        while self._open and self._asks < ASKS:
            message = await self.chat.answer(messages, offered)
            if calls := _calls_in(message):
                messages.append({"role": "assistant", **message, "tool_calls": calls})
                for call in calls:
                    result = await asyncio.to_thread(self._result, call["function"])
                    messages.append({"role": "tool", "tool_call_id": call.get("id"), "content": result})
            else:
                text = content if isinstance(content := message.get("content"), str) else ""
                inside = _IN_A_CODE_BLOCK.fullmatch(text)
                reply = await asyncio.to_thread(self._take, json_or_text(inside[1] if inside else text))
                messages += [{"role": "assistant", "content": text or "..."}, {"role": "user", "content": reply}]

    def _brief(self) -> str:
        task, turns = self.tools.evidence.task, self.tools.evidence.run.turns
        listed = [
            {"id": one.id, "criterion": one.prompt} | ({"about_the_reply": True} if one.about_reply else {})
            for one in self.criteria
        ]
        return (
            f"The agent's task:\n{self._fence.around(task)}\n\n"
            f"The top of its workspace after turn {len(turns)}:\n{self._fence.around(self.tools.list_directory())}\n\n"
            f"The criteria:\n{json.dumps(listed, indent=1, ensure_ascii=False)}"
        )

    def _result(self, function: Json) -> str:
        arguments = function.get("arguments") or {}
        arguments = json_or_text(arguments) if isinstance(arguments, str) else arguments
        if function.get("name") == SUBMIT:
            return self._take(arguments)
        self._tool_calls += 1
        if self._tool_calls > MAX_TOOL_CALLS:
            raise ModelError(f"it made more than {MAX_TOOL_CALLS} tool calls")
        return self._fence.around(use(self.tools, str(function.get("name")), arguments))

    def _take(self, submitted: Any) -> str:
        before = len(self._open)
        self._rulings |= read_verdicts(submitted, self._open, self.tools)
        # A model that gives its verdicts one at a time is not failing.
        self._asks += len(self._open) == before
        problems = "\n".join(f"{name}: {self._rulings[name].reason}" for name in self._open)
        return f"These are still open. Look again, and call {SUBMIT} for them.\n{self._fence.around(problems)}"


def _calls_in(message: Json) -> list[Json]:
    calls = message.get("tool_calls")
    listed = calls if isinstance(calls, list) else []
    return [call for call in listed if isinstance(call, dict) and isinstance(call.get("function"), dict)]
