import pytest

from proveout.judging.commands import Circumstances, judge_exit
from proveout.judging.reports import judge_report
from tests.support.facts import execution


@pytest.mark.parametrize(
    ("command", "exit_code", "stderr", "expected"),
    [
        ("pytest", 127, "sh: 1: pytest: not found", "error"),
        ("pytest", 127, "sh: line 1: pytest: command not found", "error"),
        ("jq .a out | grep 1", 1, "sh: 1: jq: not found", "error"),
        ("python3 -m pytest", 1, "/usr/bin/python3: No module named pytest", "error"),
        ("python3 -m app", 1, "/usr/bin/python3: No module named app", "failed"),
        ("python3 app.py", 1, "/usr/bin/python3: No module named pytest", "failed"),
        ("./app", 127, "sh: 1: ./app: not found", "failed"),
        ("sh app.sh", 127, "app.sh: 1: typo: not found", "failed"),
        ("make test", 127, "sh: 1: typo: not found", "failed"),
        ("PATH=bin:$PATH app", 127, "sh: 1: app: not found", "failed"),
        ('test "$(jq .a out)" = 1', 1, "sh: 1: jq: not found", "error"),
        ("timeout 9 jest", 127, "timeout: failed to run command \u2018jest\u2019: No such file or directory", "error"),
        ("make test", 2, "make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127", "error"),
        ("make -f Makefile", 2, "make: Makefile: No such file or directory", "failed"),
        ("! rg TODO", 0, "sh: 1: rg: not found", "error"),
        ("rg TODO || grep TODO x", 0, "sh: 1: rg: not found", "passed"),
    ],
)
def test_missing_tooling_is_told_from_missing_work(command, exit_code, stderr, expected):
    assert judge_exit(Circumstances(execution(command, exit_code, stderr=stderr + "\n"))).verdict == expected


APT = "E: Failed to fetch http://mirror.example/a.deb  404  Not Found"
NPM = "npm error code ENOTFOUND\nnpm error network request to https://nowhere.example/x failed"
PIP = "WARNING: Retrying (Retry(total=0)) after connection broken by 'NameResolutionError(host='made.up.example')'"
NO_TESTS = "Ran 0 tests in 0.000s\n\nOK"


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "more", "expected"),
    [
        ("apt-get install -y x && pytest", 100, APT, {}, "error"),
        ("apt-get update; pytest", 1, f"{APT}\n1 failed, 2 passed in 0.10s", {}, "failed"),
        ("apt-get update; true", 0, APT, {}, "passed"),
        ("python3 app.py", 1, APT, {}, "failed"),
        ("npm ci && npm test", 1, NPM, {}, "error"),
        (
            "npm ci && npm test",
            1,
            NPM,
            {"is_offline": True, "changed_settings": lambda: {"package.json": "{}"}},
            "failed",
        ),
        (
            "npm ci && npm test",
            1,
            "npm error code E404\nnpm error 404 'expresss@*' is not in this registry",
            {},
            "failed",
        ),
        ("pip install -r r.txt", 1, PIP, {}, "error"),
        (
            "pip install -r r.txt",
            1,
            PIP,
            {"changed_settings": lambda: {"requirements.txt": "https://made.up.example/x"}},
            "failed",
        ),
        ("sh app.sh & curl -f localhost:80", 7, "curl: (6) Could not resolve host: api.example", {}, "failed"),
        ("curl -f \\\n https://get.example/i.sh", 6, "curl: (6) Could not resolve host: get.example", {}, "error"),
        ("pytest -p no:terminal", 0, "", {}, "passed"),
        ("curl -f localhost:80", 7, "curl: (7) Failed to connect to localhost port 80", {}, "failed"),
        ("python3 -m unittest", 0, NO_TESTS, {}, "failed"),
        ("python3 -m unittest", 0, NO_TESTS, {"brings_tests": True}, "error"),
        (
            "pytest",
            5,
            "no tests ran in 0.01s",
            {"brings_tests": True, "changed_settings": lambda: {"tox.ini": ""}},
            "failed",
        ),
        ("pytest", 2, "=== 1 error in 0.05s ===", {"brings_tests": True}, "failed"),
        ("pytest", 0, "=== 2 xfailed in 0.05s ===", {}, "failed"),
        ("pytest", 0, "3 passed, 1 skipped, 2 warnings in 0.05s", {}, "passed"),
        ("cargo test", 0, "test result: ok. 4 passed; 0 failed\ntest result: ok. 0 passed; 0 failed", {}, "passed"),
        ("node --test", 0, "# tests 0\n# suites 0\n# pass 0", {}, "failed"),
        ("python3 -m unittest", 0, f".s\n{'-' * 70}\nRan 1 test in 0.0s\n\nOK (skipped=1)", {}, "passed"),
        ("python3 -m unittest", 0, f"ss\n{'-' * 70}\nRan 2 tests in 0.0s\n\nOK (skipped=2)", {}, "failed"),
        ("python3 -m unittest -v", 0, "", {}, "failed"),
        ("pytest -qq", 0, "..   [100%]", {}, "passed"),
        ("pytest --version", 0, "pytest 9.0", {}, "passed"),
        ("sh sum.sh | grep failed", 0, "Tests: 2 failed, 2 total", {}, "passed"),
        ("apt-get install x", 100, APT, {"is_offline": True, "changed_settings": lambda: {"a.toml": "x"}}, "error"),
        ("curl -f https://get.example/i.sh", 22, "curl: (22) The requested URL returned error: 503", {}, "error"),
        ("eslint .", 0, "Found 0 errors, 2 skipped", {}, "passed"),
    ],
)
def test_a_verifier_that_could_not_work_is_told_from_work_that_it_found_wanting(
    command, exit_code, output, more, expected
):
    assert judge_exit(Circumstances(execution(command, exit_code, stdout=output + "\n"), **more)).verdict == expected


@pytest.mark.parametrize(
    ("content", "required", "expected"),
    [
        (
            '<?xml version="1.0" encoding="ISO-8859-1"?><s><testcase name="café"/></s>'.encode("latin-1"),
            "café",
            "passed",
        ),
        ('<s xmlns="urn:x"><testcase name="a"><skipped/></testcase></s>'.encode("utf-16"), "a", "failed"),
        (b'<s><testcase name="a" status="notrun"/></s>', "a", "failed"),
        (b'<s><testcase classname="tests.test_x" name="test_a[1]"/></s>', "tests/test_x.py::test_a[1]", "passed"),
        (b'<s><testcase name="does not round"/></s>', "round", "failed"),
        (b'\xef\xbb\xbf{"results": {"tests": [{"name": "t.py::a", "status": "passed"}]}}', "a", "passed"),
        (b'<s><testcase name="a"/>\n[proveout left out 9 bytes]\n</s>', "a", "error"),
    ],
)
def test_a_report_is_read_however_it_was_written(content, required, expected):
    assert judge_report(content, "report", [required])[0].verdict == expected
