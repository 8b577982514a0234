"""Taking stock of a workspace after a turn: its snapshot, and the copy that checks run on."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from proveout.events import TurnFinished
from proveout.ids import Digest
from proveout.text import one_line
from proveout.trees import load_tree, overlay
from proveout_worker.agents.turn import Conversation
from proveout_worker.bench import Bench
from proveout_worker.protection import Review, installed_for_checks, review_changes, without_loans
from proveout_worker.sandbox.interface import Sandbox

_LISTED_PATHS = 100


@dataclass(frozen=True)
class Stock:
    snapshot: Digest
    review: Review
    copy: Sandbox | None
    """None where nothing is to be executed, as after tampering."""


async def take_stock(bench: Bench, sandbox: Sandbox, cleanup: AsyncExitStack, *, with_copy: bool) -> Stock:
    """Of a sandbox in which nothing is running."""
    scenario, prepared = bench.shell.order.scenario, bench.prepared
    after, snapshot = await sandbox.snapshot()
    verifier = load_tree(scenario.verifier, bench.shell.blobs)
    review = without_loans(
        review_changes(scenario, prepared.workspace, after, verifier), prepared.workspace, prepared.loans
    )
    if review.tampered or not with_copy:
        return Stock(snapshot, review, None)
    copy = await sandbox.fork(review.keep, overlay(review.restore, verifier), partial(installed_for_checks, scenario))
    cleanup.push_async_callback(copy.stop)
    return Stock(snapshot, review, copy)


async def while_still(conversation: Conversation, take: Callable[[], Awaitable[Stock]]) -> Stock:
    """An agent that stays must be paused. If it stirred all the same, it is ended and this is done again."""
    if (process := conversation.process) and await process.is_still():
        with suppress(OSError):
            stock = await take()
            if await process.is_still():
                return stock
    await conversation.end()
    return await take()


def with_stock(turn: TurnFinished, stock: Stock) -> TurnFinished:
    review = stock.review
    tampered, left_out = _listed(review.tampered), _listed(review.left_out)
    turn = replace(turn, installed=bool(stock.copy and stock.copy.has_installs))
    return replace(turn, workspace=stock.snapshot, changes=review.changes, tampered=tampered, left_out=left_out)


def _listed(paths: tuple[str, ...]) -> tuple[str, ...]:
    """As many as belong in an event, caches last. The snapshots hold the rest."""
    ordered = sorted(paths, key=lambda path: "__pycache__" in path)
    names = tuple(one_line(path) for path in ordered[:_LISTED_PATHS])
    return (*names, f"and {len(paths) - _LISTED_PATHS:,} more") if len(paths) > _LISTED_PATHS else names
