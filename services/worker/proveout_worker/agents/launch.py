"""From a profile to the shell line that starts its agent."""

import asyncio
import importlib.util
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from proveout.agents import AGENTS, Driver
from proveout.blobs import BlobStore
from proveout.errors import ProveoutError
from proveout.ids import Digest
from proveout.records import Order
from proveout.trees import load_tree
from proveout_worker.agents.install import Installer
from proveout_worker.sandbox.interface import SCENARIO


@dataclass(frozen=True)
class Launch:
    line: str
    shown_as: str
    programs: tuple[str, ...] = ()
    trees: Mapping[str, Digest] = field(default_factory=dict)


async def plan_launch(order: Order, installer: Installer, blobs: BlobStore) -> Launch:
    profile, agent = order.profile, AGENTS[order.profile.agent]
    if agent.package:
        version = profile.agent_version or agent.package.default_version
        installed = await asyncio.to_thread(installer.install, agent.package, version)
        line = shlex.join(("exec", str(installed.node), str(installed.script)))
        return Launch(line, f"{agent.package.program} {version}", tuple(map(str, installed.folders)))
    match agent.driver:
        case Driver.REFERENCE:
            return _reference()
        case Driver.ORACLE:
            return _oracle(order, blobs)
        case Driver.NOP:
            return Launch("true", "nop")
        case _:
            return Launch(profile.command or "", profile.command or "")


def _oracle(order: Order, blobs: BlobStore) -> Launch:
    solution, files = order.scenario.solution, order.scenario.private_files
    if solution is None or files is None:
        raise ProveoutError("the scenario has no solution")
    script = shlex.quote(f"{SCENARIO}/{solution}")
    entry = load_tree(files, blobs)[solution]
    if entry.mode & 0o100 and next(blobs.stream(entry.digest), b"").startswith(b"#!"):
        line = script
    else:
        line = f"{'python3' if solution.endswith('.py') else 'sh'} {script}"
    return Launch(line, f"@scenario/{solution}", trees={SCENARIO: files})


def _reference() -> Launch:
    """It runs on Proveout's own Python, so the machine needs no other."""
    sdk = importlib.util.find_spec("openai")
    if sdk is None or sdk.origin is None:
        raise ProveoutError("the openai package is not installed")
    packages, script = Path(sdk.origin).parents[1], Path(__file__).with_name("reference.py")
    line = shlex.join(("exec", sys.executable, "-I", str(script), str(packages)))
    # Python's own prefix may be /usr or ~/.local, so only the parts that are Python's are named.
    standard_library = Path(importlib.__file__ or "").parents[1]
    environment = [sys.prefix] if sys.prefix != sys.base_prefix else [sys.executable]
    own_python = [sys.base_prefix] if Path(sys.base_prefix) != Path.home() / ".local" else [str(standard_library)]
    return Launch(line, "reference", (*environment, *own_python, str(packages), str(script)))
