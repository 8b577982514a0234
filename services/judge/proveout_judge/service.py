"""Judges each turn once its evidence is sealed."""

from proveout.events import EvidenceSealed, TurnJudged
from proveout.records import Records
from proveout.scenario import Scenario
from proveout.service import Service
from proveout.trees import load_tree
from proveout_judge.rules import judge_check, judge_gate

_SCRIPT_BYTES = 1 << 18


class Judge:
    def __init__(self, service: Service, records: Records) -> None:
        self._records = records
        service.on(EvidenceSealed, self._on_evidence_sealed)

    async def _on_evidence_sealed(self, event: EvidenceSealed, position: int) -> None:
        scenario = (await self._records.order(event.run)).scenario
        run = await self._records.feed.run(event.run, position)
        executions = [check.execution for check in run.checks if (check.gate, check.turn) == (event.gate, event.turn)]
        scripts = self._verifier_scripts(scenario) if any(execution.stderr for execution in executions) else {}
        checks = tuple(judge_check(execution, scripts) for execution in executions)
        verdict = judge_gate(checks, expected=len(scenario.verify))
        await self._records.log.append(
            TurnJudged(run=event.run, gate=event.gate, turn=event.turn, verdict=verdict, checks=checks)
        )

    def _verifier_scripts(self, scenario: Scenario) -> dict[str, str]:
        """Those that a verify command names."""
        blobs = self._records.blobs
        return {
            path: blobs.read(entry.digest).decode(errors="replace")
            for path, entry in (load_tree(scenario.private_files, blobs) | load_tree(scenario.verifier, blobs)).items()
            if entry.kind == "file" and entry.size <= _SCRIPT_BYTES and any(path in line for line in scenario.verify)
        }
