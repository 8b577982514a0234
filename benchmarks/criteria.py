"""How long criteria take: a large DAG by itself, then whole commands. docs/performance.md explains the method."""

import asyncio
import json
import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from features import PROVEOUT, SAMPLES, median_seconds
from trivial_runs import timed

from proveout.criteria import Gate
from proveout.definitions.criteria_file import load_criteria
from proveout.definitions.criteria_graph import with_ancestors_in_order
from proveout.judge_settings import Strategy
from proveout.judging.dag import Rulings, Standing, settle
from proveout.judging.plan import Node, Plan
from proveout.scenario import Scenario
from proveout.verdicts import Ruling, Verdict
from proveout_judge.strategies import ask_about

SIZE = 1000


def write_dag(path: Path, size: int, shape: str, judged_by: dict[str, object]) -> None:
    """Children first, so that the order has to be found."""
    chance = random.Random(size)
    parents = (range(n)[-1:] if shape == "chain" else chance.sample(range(n), min(n, 5)) for n in range(size))
    listed = [{"id": f"c{n}", "depends_on": [f"c{p}" for p in above], **judged_by} for n, above in enumerate(parents)]
    path.write_text(json.dumps(listed[::-1]))


def resolve(path: Path, strategy: Strategy) -> float:
    """From the file to a verdict for each, with a model that answers at once."""

    async def ask(nodes: Sequence[Node]) -> Rulings:
        return dict.fromkeys((node.name for node in nodes), Ruling(Verdict.PASSED, ""))

    began = time.perf_counter()
    criteria = tuple(one.criterion for one in with_ancestors_in_order(load_criteria([path]).values(), []))
    gate = Gate(name="select", prompt="", max_iterations=1, criteria=tuple(one.id for one in criteria))
    limits = {"wall_seconds": 1, "verify_seconds": 1, "setup_seconds": 1}
    plan = Plan.of(Scenario(id="s", task="", verify=(), criteria=criteria, gates=(gate,), **limits))
    found = asyncio.run(ask_about(plan.nodes, {}, ask, strategy, 3))
    standing = Standing.of(plan, gate.name, settle(plan.nodes, found))
    seconds = time.perf_counter() - began
    assert list(standing.criteria.values()) == [Verdict.PASSED] * SIZE
    return seconds


def commands(folder: Path, size: int) -> dict[str, str]:
    (folder / "criteria").mkdir()
    write_dag(folder / "criteria/all.json", size, "random", {"check": {"file": "out.txt", "contains": "hello"}})
    (folder / "task.json").write_text(json.dumps({"task": "Greet.", "criteria": [f"c{n}" for n in range(size)]}))
    (folder / "echo.yaml").write_text("command: echo hello > out.txt\n")
    (run,) = json.loads(timed([PROVEOUT, "run", "task.json", "-p", "echo.yaml", "--json"], folder)[1])["runs"]
    assert list(run["criteria"].values()) == ["passed"] * size
    lines = ("run task.json -p echo.yaml", "show last", "rejudge", "criteria import criteria", "criteria graph")
    names = ("run", "show", "rejudge", "criteria import", "criteria graph")
    return {f"`{name}`": median_seconds(folder, line) for name, line in zip(names, lines, strict=True)}


def main() -> None:
    print(f"| {SIZE:,} criteria | bundled | independent |\n|---|---|---|")
    for shape in ("chain", "random"):
        with tempfile.TemporaryDirectory() as folder:
            write_dag(path := Path(folder) / "all.json", SIZE, shape, {"prompt": "Is it so?"})
            times = ([resolve(path, strategy) for _ in range(SAMPLES)] for strategy in ("bundled", "independent"))
            print(f"| {shape} | {' | '.join(f'{statistics.median(one):.2f} s' for one in times)} |")
    columns = {}
    for size in (5, SIZE):
        with tempfile.TemporaryDirectory() as folder:
            columns[size] = commands(Path(folder), size)
    print(f"\n| | {' | '.join(f'{size:,} criteria' for size in columns)} |\n|---|{'---|' * len(columns)}")
    for name in columns[SIZE]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


if __name__ == "__main__":
    main()
