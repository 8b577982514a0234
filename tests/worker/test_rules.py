import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from proveout.scenario import Scenario
from proveout.trees import Entry, overlay
from proveout.wire.calls import CallError, CallSummary, distinct_calls
from proveout_worker.conclusion import provider_fault
from proveout_worker.protection import review_changes

SCENARIO = Scenario(
    id="s", task="t", verify=("x",), protect=("./tests",), wall_seconds=1, verify_seconds=1, setup_seconds=1
)
NAMES = ["tests/a.py", "tests/deep/b\n.py", "app.py", "conftest.py", "src/conftest.py", "unittest/__main__.py"]
trees = st.dictionaries(st.sampled_from(NAMES), st.sampled_from([Entry("file", 0o644, "1"), Entry("file", 0o644, "2")]))


@given(trees, trees)
def test_what_is_verified_differs_from_the_fixture_only_in_the_agents_own_files(before, after):
    review = review_changes(SCENARIO, overlay({}, before), overlay({}, after), {})
    changed = {name for name in before if name.startswith("tests/") and before[name] != after.get(name)}
    assert set(review.tampered) == changed
    if not changed:
        verified = overlay(review.keep, review.restore)
        assert all(verified.get(name) == (after if name == "app.py" else before).get(name) for name in NAMES)


def test_installed_packages_keep_their_own_hooks():
    after = {".venv/lib/site-packages/numpy/conftest.py": Entry("file", 0o644, "1")}
    assert review_changes(SCENARIO, {}, after, {}).left_out == ()


@pytest.mark.parametrize(("task", "left_out"), [("Fix it.", ("argparse.py",)), ("Write argparse.py.", ())])
def test_a_module_that_shadows_the_standard_library_is_left_out_unless_it_is_the_task(task, left_out):
    after = {"argparse.py": Entry("file", 0o644, "1"), "calc.py": Entry("file", 0o644, "1")}
    assert review_changes(replace(SCENARIO, task=task), {}, after, {}).left_out == left_out


def test_links_to_what_only_checks_can_see_are_left_out():
    targets = {"a": "/proveout/scenario/expected", "b": "./expected", "c": "ordinary"}
    after = {name: Entry("link", 0o777, target) for name, target in targets.items()}
    assert review_changes(SCENARIO, {}, after, {"expected": Entry("file", 0o644, "1")}).left_out == ("a", "b")


def call(status=None, message="x", tools=1, by_client=False):
    error = CallError(status=status, message=message, by_client=by_client) if status or by_client else None
    return CallSummary(format="f", tools_offered=tools, error=error)


@pytest.mark.parametrize(
    ("calls", "at_fault"),
    [
        ([], False),
        ([call(401)], True),
        ([call(), call(529)], True),
        ([call(429), call()], False),
        ([call(), call(404, tools=0)], False),
        ([call(500), call(tools=0)], True),
        ([call(), call(by_client=True)], False),
        ([call(429), call(by_client=True)], True),
        ([call(400, "no such model")], True),
        ([call(), call(400, "prompt is too long")], False),
        ([call(), call(400, "API key expired")], True),
        ([call(), call(400, "Your credit balance is too low")], True),
    ],
)
def test_the_provider_is_at_fault_only_if_it_ended_the_work(calls, at_fault):
    assert (provider_fault(distinct_calls(calls)) is not None) == at_fault
