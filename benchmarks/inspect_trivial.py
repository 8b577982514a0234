"""The trivial run as an Inspect AI task. Runs in Inspect's own environment."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox


@solver
def write_hello():
    async def solve(state, generate):
        await sandbox().exec(["sh", "-c", "echo hello > out.txt"])
        return state

    return solve


@scorer(metrics=[accuracy()])
def finds_hello():
    async def score(state, target):
        return Score(value=int((await sandbox().exec(["sh", "-c", "grep -q hello out.txt"])).success))

    return score


@task
def trivial(runs=1):
    samples = [Sample(input="Write hello to out.txt.") for _ in range(runs)]
    return Task(dataset=samples, solver=write_hello(), scorer=finds_hello(), sandbox="local")
