"""A model's verdicts, checked against the schema and their citations against the evidence."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from proveout.criteria import Criterion
from proveout.errors import CannotTellError
from proveout.text import one_line
from proveout.verdicts import Citation, Ruling, Verdict
from proveout_judge.fence import defused
from proveout_judge.tools import Tools, declared

SUBMIT = "submit_verdicts"
_TELLING_CHARACTERS = 2


class _Cited(Struct, forbid_unknown_fields=True):
    file: str | None = None
    tool_call: int | None = None
    search: int | None = None
    reply: bool | None = None
    quote: str | None = None


class _Submitted(Struct):
    criterion: str
    reason: Annotated[str, Meta(pattern=r"\S")]
    passed: bool
    evidence: list[_Cited] = []


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def _typed(kind: str, description: str) -> dict[str, str]:
    return {"type": kind, "description": description}


# Spelt out, since several compatible endpoints take neither $ref nor anyOf.
_CITATION = _object(
    [],
    file=_typed("string", "A path in the workspace. Give a quote with it."),
    tool_call=_typed("integer", "The number of a tool call."),
    search=_typed("integer", "The number of a search of yours that found nothing."),
    reply=_typed("boolean", "The agent's reply, with a quote. Only for a criterion that is about the reply."),
    quote=_typed("string", "A short piece, copied exactly."),
)
_VERDICT = _object(
    ["criterion", "reason", "evidence", "passed"],
    criterion=_typed("string", "Its id."),
    reason=_typed("string", "What you found, in a sentence or two, about this criterion alone."),
    evidence={"type": "array", "items": _CITATION},
    passed={"type": "boolean"},
)
SUBMIT_TOOL = declared(
    SUBMIT, "Give your verdicts, one a criterion.", _object(["verdicts"], verdicts={"type": "array", "items": _VERDICT})
)


class _UnconfirmedError(Exception):
    pass


def read_verdicts(submitted: Any, asked: Mapping[str, Criterion], tools: Tools) -> dict[str, Ruling]:
    """For every criterion that was asked: its ruling, or an `error` that says what was wrong with the answer."""
    listed = submitted.get("verdicts") if isinstance(submitted, dict) else None
    if not isinstance(listed, list):
        said = submitted if isinstance(submitted, str) else json.dumps(submitted)
        wrong = f"the answer is not a call of {SUBMIT} with a list of verdicts: '{one_line(said, 200)}'"
        return dict.fromkeys(asked, Ruling(Verdict.ERROR, wrong))
    rulings = {}
    for name, criterion in asked.items():
        given = [one for one in listed if isinstance(one, dict) and one.get("criterion") == name]
        try:
            if len(given) != 1:
                raise _UnconfirmedError(f"it has {len(given)} verdicts, not one")
            rulings[name] = _ruling(msgspec.convert(given[0], _Submitted), criterion, tools)
        except (msgspec.ValidationError, _UnconfirmedError, CannotTellError) as error:
            rulings[name] = Ruling(Verdict.ERROR, one_line(str(error), 400))
    return rulings


def _ruling(given: _Submitted, criterion: Criterion, tools: Tools) -> Ruling:
    citations = tuple(citation for cited in given.evidence[:20] for citation in _confirmed(cited, criterion, tools))
    if given.passed and not citations:
        only_reply = any(cited.reply for cited in given.evidence)
        raise _UnconfirmedError(
            "the pass rests on the agent's word, which counts only for a criterion that has about_reply"
            if only_reply
            else "the pass cites no evidence"
        )
    return Ruling(Verdict.PASSED if given.passed else Verdict.FAILED, one_line(given.reason, 2000), citations)


def _confirmed(cited: _Cited, criterion: Criterion, tools: Tools) -> Iterator[Citation]:
    evidence, quote = tools.evidence, one_line(cited.quote or "", 500) or None
    if cited.file:
        if (entry := evidence.workspace.entry(cited.file)) is None or not evidence.workspace.resolve(cited.file):
            raise _UnconfirmedError(f"the cited file {cited.file} does not exist")
        text = evidence.workspace.text(cited.file) if entry.kind == "file" else ""
        # Nothing can be quoted from a folder, an empty file or a picture.
        _require(cited.quote, [text], cited.file, optional=not text.strip() or "\0" in text[:8000])
        yield Citation(file=one_line(cited.file, 1000), quote=quote)
    elif cited.tool_call:
        if not 1 <= cited.tool_call <= len(tools.actions):
            raise _UnconfirmedError(f"there is no tool call {cited.tool_call}")
        action = tools.actions[cited.tool_call - 1]
        forms = ["\n".join(action), action.arguments.replace("\\n", "\n").replace('\\"', '"')]
        _require(cited.quote, forms, f"tool call {cited.tool_call}", optional=True)
        yield Citation(tool_call=cited.tool_call, quote=quote)
    elif cited.search:
        if not 1 <= cited.search <= len(tools.searches):
            raise _UnconfirmedError(f"no search {cited.search} was made")
        if not (search := tools.searches[cited.search - 1]).found_nothing:
            raise _UnconfirmedError(
                f"search {cited.search} found something, so it shows no absence. Cite what it found"
            )
        yield Citation(search=search.what)
    elif cited.reply:
        _require(cited.quote, [evidence.text(turn.agent.stdout) for turn in evidence.run.turns], "the reply")
        if criterion.about_reply:
            yield Citation(reply=True, quote=quote)
    else:
        raise _UnconfirmedError("a citation names no file, tool call or search")


def _require(quote: str | None, texts: list[str], where: str, *, optional: bool = False) -> None:
    """White space aside, since models do not copy it faithfully."""
    wanted, bare = "".join(defused(quote or "").split()), ["".join(defused(text).split()) for text in texts]
    if len(wanted) < _TELLING_CHARACTERS and wanted not in bare and not optional:
        raise _UnconfirmedError(f"{where} is cited without a quote")
    if not any(wanted in text for text in bare):
        raise _UnconfirmedError(f"'{one_line(quote or '', 120)}' is not in {where}")
