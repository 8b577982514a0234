"""How many tests passed, by a runner's closing lines or by its report."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from proveout.text import printable

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_UNITTEST = re.compile(r"^Ran (\d{1,9}) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_ONLY_SKIPS = re.compile(r"^s+\n-{70}\nRan |\.\.\. skipped ", re.MULTILINE)
_UNITTEST_MISSES = re.compile(r"(?<!expected )(?:failures|errors|skipped|unexpected successes)=(\d{1,9})")
# pytest, Jest, Vitest and Cargo. Strict, since a linter's "0 errors" must not pass for an empty suite.
_CLOSING = re.compile(
    r"^=* ?((?:\d+ \w+, )*\d+ (?:passed|failed|skipped|xfailed|errors?|deselected|warnings?)|no tests ran) in \d+\.\d+s"
    r"|^Tests: +(.*\d+ total)$|^ +Tests +(.*) \(\d+\)$|^test result: \w+\. (.*)",
    re.MULTILINE,
)
_NODE = re.compile(r"^\S tests (\d{1,9})\n(?:\S suites \d+\n)?\S pass (\d{1,9})$", re.MULTILINE)
_COUNT = re.compile(r"\b(\d{1,9}) (passed|failed|skipped|xfailed|ignored|todo|errors?)\b")
_JUNIT_MISSES = {"failure": "failed", "error": "failed", "skipped": "skipped", "notrun": "skipped"}


class Tally(NamedTuple):
    passed: int
    total: int


def closing_tally(output: str) -> Tally | None:
    """Over every runner that the output shows to have finished."""
    text = printable(output)
    found = [_of_counts("".join(groups)) for groups in _CLOSING.findall(text)]
    found += (Tally(int(passed), int(total)) for total, passed in _NODE.findall(text))
    for ran, summary in _UNITTEST.findall(text):
        misses = sum(map(int, _UNITTEST_MISSES.findall(summary)))
        # Skipped classes and subtests count as skips but not as tests, so only its progress shows that none passed.
        some_passed = int(ran) and "skipped" in summary and (" ... ok" in text or not _ONLY_SKIPS.search(text))
        found.append(Tally(max(int(ran) - misses, 1 if some_passed else 0), max(int(ran), misses)))
    return summed(found) if found else None


def count_tests(output: str) -> Tally | None:
    """Also from a script's own words, such as `7 passed, 1 failed`."""
    counted = (_of_counts(line) for line in reversed(printable(output).splitlines()) if _COUNT.search(line))
    return closing_tally(output) or next(counted, None)


def summed(tallies: Iterable[Tally]) -> Tally:
    listed = list(tallies)
    return Tally(sum(one.passed for one in listed), sum(one.total for one in listed))


def _of_counts(line: str) -> Tally:
    counts = _COUNT.findall(line)
    return Tally(sum(int(n) for n, word in counts if word == "passed"), sum(int(n) for n, _ in counts))


def read_report(content: bytes) -> list[tuple[str, str]]:
    """The name and status of each test in CTRF's JSON or JUnit's XML. Raises `ValueError`."""
    from xml.etree import ElementTree

    try:
        if b"{" in content.partition(b"<")[0]:
            return [(str(test["name"]), str(test["status"])) for test in json.loads(content)["results"]["tests"]]
        return list(_junit_cases(ElementTree.fromstring(content.lstrip()).iterfind(".//{*}testcase")))
    except (ValueError, LookupError, TypeError, RecursionError, ElementTree.ParseError):
        raise ValueError("it is neither CTRF nor JUnit") from None


def _junit_cases(cases: "Iterable[Element]") -> Iterator[tuple[str, str]]:
    for case in cases:
        marks = (case.get("status", ""), *(child.tag.rpartition("}")[2] for child in case))
        status = next((_JUNIT_MISSES[mark] for mark in marks if mark in _JUNIT_MISSES), "passed")
        yield ".".join(filter(None, (case.get("classname"), case.get("name")))), status
