"""The rules of the DAG, on random ones."""

import asyncio

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from proveout.criteria import GATES, Check, Criterion, Gate
from proveout.judging.dag import Standing, root_failure, settle
from proveout.judging.plan import Plan
from proveout.scenario import Scenario
from proveout.verdicts import Ruling, Verdict
from proveout_judge.strategies import ask_about

VERDICTS = st.sampled_from([Verdict.PASSED] * 4 + [Verdict.FAILED, Verdict.ERROR])


@st.composite
def judged_dags(draw, gates=("select",)):
    criteria, truth = [], {}
    for number in range(draw(st.integers(1, 14))):
        parents = draw(st.sets(st.sampled_from(list(truth)), max_size=3)) if truth else ()
        check = draw(st.sampled_from([None, None, Check(file="f"), Check(run="true")]))
        own = tuple(draw(st.sets(st.sampled_from(gates), min_size=1, max_size=2)))
        criteria.append(
            Criterion(id=f"c{number}", prompt="p", check=check, depends_on=tuple(sorted(parents)), gates=own)
        )
        truth[f"c{number}"] = draw(VERDICTS)
    stages = (
        Gate(name=name, prompt="", max_iterations=1, criteria=tuple(one.id for one in criteria if name in one.gates))
        for name in gates
    )
    limits = {"wall_seconds": 1, "verify_seconds": 1, "setup_seconds": 1}
    return Plan.of(
        Scenario(id="s", task="t", verify=(), criteria=tuple(criteria), gates=tuple(stages), **limits)
    ), truth


def judge(nodes, truth, strategy):
    sessions = []

    async def ask(asked):
        sessions.append([node.name for node in asked])
        await asyncio.sleep(0)
        return {node.name: Ruling(truth[node.criterion.id], "") for node in asked}

    checked = {node.name: Ruling(truth[node.criterion.id], "") for node in nodes if node.check}
    return settle(nodes, asyncio.run(ask_about(nodes, checked, ask, strategy, 3))), sessions


@given(judged_dags())
def test_both_strategies_agree_and_a_failed_parent_skips_its_descendants(case):
    plan, truth = case
    (bundled, together), (independent, apart) = (judge(plan.nodes, truth, one) for one in ("bundled", "independent"))
    assert bundled == independent
    assert len(together) <= 1 and all(len(session) == 1 for session in apart)
    graph = nx.DiGraph([(parent, node.name) for node in plan.nodes for parent in node.parents])
    graph.add_nodes_from(truth)
    for name, ruling in bundled.items():
        above = {truth[ancestor] for ancestor in nx.ancestors(graph, name)}
        if above <= {Verdict.PASSED}:
            assert ruling.verdict is truth[name]
        elif Verdict.ERROR not in above:
            assert ruling.verdict is Verdict.SKIPPED
        else:
            assert ruling.verdict in (Verdict.SKIPPED, Verdict.FAILED)
        assert [name] not in apart or above <= {Verdict.PASSED}


@given(judged_dags())
def test_a_turn_passes_only_if_all_do_and_never_fails_on_errors_alone(case):
    plan, truth = case
    settled, _ = judge(plan.nodes, truth, "bundled")
    verdict, root = Standing.of(plan, "select", settled).verdict, root_failure(plan.nodes, settled)
    assert (verdict is Verdict.PASSED) == (set(truth.values()) == {Verdict.PASSED})
    assert (verdict is Verdict.FAILED) == (root is not None)
    assert root is None or truth[root.name] is Verdict.FAILED
    assert verdict is not Verdict.SKIPPED


@given(judged_dags(GATES[:3]), st.sampled_from(GATES[:3]))
def test_a_turn_sees_its_gate_with_all_ancestors_and_the_last_sees_everything(case, gate):
    plan, truth = case
    scope = plan.scope(gate, whole=False)
    for place, node in enumerate(scope):
        assert set(node.parents) <= {earlier.name for earlier in scope[:place]}
    assert {node.criterion.id for node in scope} >= set(next(one for one in plan.gates if one.name == gate).criteria)
    assert {node.criterion.id for node in plan.scope("test", whole=True)} == set(truth)
