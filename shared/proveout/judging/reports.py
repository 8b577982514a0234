"""A verdict from the report that a verifier wrote. A required test that was skipped, or is missing, is no pass."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from proveout.judging.tallies import Tally, read_report
from proveout.text import CUT, one_line
from proveout.verdicts import Ruling, Verdict


def judge_report(content: bytes | None, path: str, required: Sequence[str]) -> tuple[Ruling, Tally | None]:
    """With nothing `required` by name, every test in it is."""
    if content is None:
        return Ruling(Verdict.ERROR, f"the verifier wrote no {path}"), None
    if CUT.encode() in content:
        return Ruling(Verdict.ERROR, f"{path} is larger than the 8 MiB that are read"), None
    try:
        tests = read_report(content)
    except ValueError as error:
        return Ruling(Verdict.ERROR, f"{path} cannot be read: {error}"), None
    if required:
        by_pattern = ([test for test in tests if _is_named(test[0], one)] or [(one, "missing")] for one in required)
        tests = list(dict.fromkeys(test for found in by_pattern for test in found))
    misses = [f"{name} ({status})" for name, status in tests if status != "passed"]
    tally = Tally(len(tests) - len(misses), len(tests))
    if misses or not tests:
        return Ruling(Verdict.FAILED, one_line(f"in {path}: {', '.join(misses[:10]) or 'no test ran'}", 600)), tally
    return Ruling(Verdict.PASSED, f"all {tally.total} required tests in {path} passed"), tally


def _is_named(name: str, pattern: str) -> bool:
    """With or without its file and class. Brackets are a test's parameters, not a glob's."""
    name, glob = _dotted(name), _dotted(pattern).replace("[", "[[]")
    return fnmatchcase(name, glob) or fnmatchcase(name, f"*.{glob}")


def _dotted(name: str) -> str:
    """pytest's `tests/a.py::b` is `tests.a.b` in JUnit."""
    path, colons, rest = name.partition("::")
    return f"{path.removesuffix('.py').replace('/', '.')}.{rest.replace('::', '.')}" if colons else name
