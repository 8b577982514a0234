"""Which criteria go to the model together, and when."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from proveout.judge_settings import Strategy
from proveout.judging.dag import Rulings, worth_asking
from proveout.judging.plan import Node
from proveout.verdicts import Ruling, Verdict

type Ask = Callable[[Sequence[Node]], Awaitable[Rulings]]
"""One session. It gives a ruling for each node, if only an `error`."""

BUNDLE = 50


async def ask_about(nodes: Sequence[Node], found: Rulings, ask: Ask, strategy: Strategy, parallelism: int) -> Rulings:
    """`found`, with what the model says of the other nodes as far as that can matter."""
    rulings = dict(found)
    await (_bundled(nodes, rulings, ask) if strategy == "bundled" else _independent(nodes, rulings, ask, parallelism))
    return rulings


async def _bundled(nodes: Sequence[Node], rulings: dict[str, Ruling], ask: Ask) -> None:
    while asked := worth_asking(nodes, rulings):
        rulings |= await ask(asked[:BUNDLE])


async def _independent(nodes: Sequence[Node], rulings: dict[str, Ruling], ask: Ask, parallelism: int) -> None:
    slots, passing = asyncio.Semaphore(parallelism), dict[str, asyncio.Task[bool]]()

    async def passes(node: Node) -> bool:
        if not all([await passing[parent] for parent in node.parents]):
            return False
        if node.name not in rulings:
            async with slots:
                rulings.update(await ask([node]))
        return rulings[node.name].verdict is Verdict.PASSED

    async with asyncio.TaskGroup() as group:
        passing.update((node.name, group.create_task(passes(node))) for node in nodes)
