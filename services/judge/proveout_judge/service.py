"""Judges each turn once its evidence is sealed."""

from collections.abc import Callable

from proveout.events import EvidenceSealed, TurnJudged
from proveout.records import Records
from proveout.scenario import Scenario
from proveout.service import Service
from proveout.trees import load_tree
from proveout.verdicts import Verdict
from proveout_judge.feedback import verify_feedback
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
        turn, feedback = run.turns[-1], None
        if (
            verdict is Verdict.FAILED
            and event.turn < scenario.max_iterations
            and not (turn.crash or turn.agent.timed_out)
        ):
            failed = next(one for one, check in zip(executions, checks, strict=True) if check.verdict is Verdict.FAILED)
            feedback = verify_feedback(failed, self._hidden_sources(scenario).values())
        await self._records.log.append(
            TurnJudged(
                run=event.run, gate=event.gate, turn=event.turn, verdict=verdict, checks=checks, feedback=feedback
            )
        )

    def _verifier_scripts(self, scenario: Scenario) -> dict[str, str]:
        """Those that a verify command names."""
        return self._hidden_sources(scenario, lambda path: any(path in line for line in scenario.verify))

    def _hidden_sources(self, scenario: Scenario, wanted: Callable[[str], bool] = bool) -> dict[str, str]:
        blobs = self._records.blobs
        return {
            path: blobs.read(entry.digest).decode(errors="replace")
            for path, entry in (load_tree(scenario.private_files, blobs) | load_tree(scenario.verifier, blobs)).items()
            if entry.kind == "file" and entry.size <= _SCRIPT_BYTES and wanted(path)
        }
