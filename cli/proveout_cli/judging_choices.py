"""What the command line and the environment add to a scenario: its judge, its persona and its budget."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from proveout.definitions.criteria_graph import folders_named
from proveout.definitions.judge_file import JudgeFile, from_environment, judge_choices, judge_settings, merged
from proveout.definitions.scenario_source import ScenarioSource
from proveout.errors import InputError
from proveout.judge_settings import Persona
from proveout.scenario import Scenario
from proveout_cli.libraries import BUILT_IN
from proveout_cli.options import JudgeOptions

_OPTIONS = {
    "model": "judge_model",
    "strategy": "judge_strategy",
    "max_parallelism": "judge_max_parallelism",
    "timeout_ms": "judge_timeout",
    "feedback_model": "feedback_model",
}


@dataclass(frozen=True)
class JudgingChoices:
    judge: JudgeOptions = field(default_factory=JudgeOptions)
    persona: str | None = None
    traits: Path | None = None
    max_iterations: int | None = None

    def apply(self, scenario: Scenario, source: ScenarioSource, environment: Mapping[str, str]) -> Scenario:
        if turns := self.max_iterations:
            gates = tuple(replace(gate, max_iterations=turns) for gate in scenario.gates)
            scenario = replace(scenario, max_iterations=turns, gates=gates)
        scenario = replace(scenario, persona=self._persona(source))
        return with_judge(scenario, self.judge, environment, own=source.file.judge)

    def _persona(self, source: ScenarioSource) -> Persona | None:
        if not (written := self.persona or source.file.persona):
            return None
        from proveout.definitions.personas import FOLDER, load_persona

        folders = [*folders_named(FOLDER, source.folder, source.confined_to), BUILT_IN / FOLDER]
        if self.persona:
            return load_persona(written, Path(), folders, self.traits)
        if source.confined_to and not (source.folder / written).resolve().is_relative_to(source.confined_to):
            raise source.document.error(
                "the persona lies outside the repository that this scenario came in.", "persona"
            )
        try:
            return load_persona(written, source.folder, folders, self.traits)
        except InputError as error:
            raise source.document.error(str(error), "persona") from None


def with_judge(
    scenario: Scenario,
    options: JudgeOptions,
    environment: Mapping[str, str],
    *,
    own: JudgeFile | None = None,
    earlier: JudgeFile | None = None,
) -> Scenario:
    """Only a scenario that needs a model gets one."""
    rules = any(criterion.check is None for criterion in scenario.criteria)
    if not (rules or scenario.persona):
        return replace(scenario, judge=None)
    chosen = chosen_judge(options, environment, own=own, earlier=earlier)
    if not (rules or chosen.feedback_model):
        return replace(scenario, judge=None)
    settings = judge_settings(chosen if rules else merged(chosen, JudgeFile(model=chosen.feedback_model)), environment)
    pinned = chosen_judge(options, {}, own=own).model_dump(exclude_none=True)
    return replace(scenario, judge=replace(settings, pinned=tuple(pinned)))


def chosen_judge(
    options: JudgeOptions,
    environment: Mapping[str, str],
    *,
    own: JudgeFile | None = None,
    earlier: JudgeFile | None = None,
) -> JudgeFile:
    """A scenario's `own` settings outrank the environment, and those of an `earlier` judging do not."""
    names = {key: f"--{option.replace('_', '-')}" for key, option in _OPTIONS.items()}
    given = judge_choices({key: getattr(options, option) for key, option in _OPTIONS.items()}, names)
    return merged(*filter(None, (earlier, from_environment(environment), own, given)))
