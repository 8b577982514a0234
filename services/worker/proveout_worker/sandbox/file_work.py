"""Where blocking work on a sandbox's files runs: in a thread, unless it is less than the hand-over would cost."""

import asyncio
import os
from collections.abc import Callable
from itertools import islice

from proveout.trees import Tree

_LIGHT_ENTRIES = 8
_LIGHT_BYTES = 1 << 16


async def file_work[T](work: Callable[[], T], *, light: bool = False) -> T:
    """Cancelling waits for the thread, so that nothing removes its files from under it."""
    if light:
        return work()
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


def is_light_tree(tree: Tree) -> bool:
    return len(tree) <= _LIGHT_ENTRIES and all(entry.size <= _LIGHT_BYTES for entry in tree.values())


def is_light_folder(folder: str) -> bool:
    try:
        with os.scandir(folder) as found:
            entries = list(islice(found, _LIGHT_ENTRIES + 1))
        small = (entry.is_file(follow_symlinks=False) and entry.stat().st_size <= _LIGHT_BYTES for entry in entries)
        return len(entries) <= _LIGHT_ENTRIES and all(small)
    except OSError:
        return False
