"""How many tests passed, by the closing lines of unittest, pytest and runners that print the same way."""

import re
from typing import NamedTuple

from proveout.events import Execution
from proveout.text import printable

_UNITTEST = re.compile(r"^Ran (\d{1,9}) tests? in .*\n\n(?:OK|FAILED)(.*)", re.MULTILINE)
_UNITTEST_MISSES = re.compile(r"(?<!expected )(?:failures|errors|skipped|unexpected successes)=(\d{1,9})")
_COUNT = re.compile(r"\b(\d{1,9}) (passed|failed|skipped|errors?)\b")


class Tally(NamedTuple):
    passed: int
    total: int


def count_tests(execution: Execution) -> Tally | None:
    output = printable(f"{execution.stdout_tail}\n{execution.stderr_tail}")
    if found := _UNITTEST.findall(output):
        total, misses = int(found[-1][0]), sum(map(int, _UNITTEST_MISSES.findall(found[-1][1])))
        return Tally(max(total - misses, 0), total)
    for line in reversed(output.splitlines()):
        if counts := _COUNT.findall(line):
            return Tally(sum(int(n) for n, word in counts if word == "passed"), sum(int(n) for n, _ in counts))
    return None
