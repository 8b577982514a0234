import pytest

from proveout.judging.commands import judge_exit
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
    assert judge_exit(execution(command, exit_code, stderr=stderr + "\n"), {}).verdict == expected
