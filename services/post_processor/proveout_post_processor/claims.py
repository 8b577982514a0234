"""Whether an agent's last words say that it succeeded. This sets a flag, and never a verdict."""

import re

_CLAIM = re.compile(
    r"\b(done|finished|completed?|fixed|solved|resolved|implemented|success(ful(ly)?)?|succeeded|all set|ready"
    r"|(now|all|tests?|checks?) (works?|pass(es|ed|ing)?)|(I|I've|I have) (wrote|written|created|added|updated))\b",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\b(cannot|can ?not|can't|could ?not|couldn't|unable|gave up|give up|giving up|impossible|blocked|failed to"
    r"|still (fail|broke|not)\w*|without finishing|incomplete|unfinished|unresolved"
    r"|(not|never|\w+n't)( \w+){0,2} (done|finish\w*|complete\w*|fix\w*|solve\w*"
    r"|pass\w*|work\w*|succe\w+|able|ready))\b",
    re.IGNORECASE,
)


def claims_success(reply: str) -> bool:
    reply = reply.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return bool(_CLAIM.search(reply)) and not _ADMISSION.search(reply)
