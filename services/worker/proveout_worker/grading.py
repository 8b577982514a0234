"""Putting a turn before the judge: executing its checks, and sealing the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from proveout.events import EvidenceSealed
from proveout.judging.evidence import Evidence
from proveout.judging.plan import Node
from proveout.records import Records
from proveout_worker.bench import Bench
from proveout_worker.checking import Checking
from proveout_worker.stock import Stock


@dataclass
class Grading:
    records: Records
    bench: Bench
    seal: EvidenceSealed
    _evidence: Evidence | None = None

    async def check_and_seal(self, nodes: Sequence[Node], stock: Stock) -> int:
        """The seal's position in the log."""
        if stock.copy:
            await Checking(self.bench, stock.copy, stock.review, self.records.log, self.seal, self._so_far).run(nodes)
        return (await self.records.log.append(self.seal)).position

    async def _so_far(self) -> Evidence:
        if self._evidence is None:
            run = await self.records.run_so_far(self.seal.run)
            self._evidence = Evidence(self.bench.shell.order, run.as_judged(self.seal.ordinal), self.records.blobs)
        return self._evidence
