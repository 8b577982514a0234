"""The trivial run as an Inspect AI task. Runs in Inspect's own environment."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, model_graded_qa, scorer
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
def trivial(runs=1, judged=False):
    samples = [Sample(input="Write hello to out.txt.", target="It greets.") for _ in range(runs)]
    grader = model_graded_qa(model="openai-api/judge/m") if judged else finds_hello()
    return Task(dataset=samples, solver=write_hello(), scorer=grader, sandbox="local")
