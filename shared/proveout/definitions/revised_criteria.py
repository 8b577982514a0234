"""A frozen scenario with other criteria, for judging its runs again."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from proveout.blobs import BlobStore
from proveout.criteria import ALL_GATES, Criterion, Gate
from proveout.definitions.criteria_file import Defined
from proveout.definitions.criteria_graph import Shelves, with_ancestors_in_order
from proveout.definitions.gates import check_probes
from proveout.definitions.mentions import mentioned_in
from proveout.errors import InputError
from proveout.scenario import Scenario
from proveout.trees import load_tree


def revised(
    scenario: Scenario, added: Sequence[Defined], dropped: Collection[str], shelves: Shelves, blobs: BlobStore
) -> Scenario:
    """One with an id that is there already takes its place, and its gates unless it names some."""
    where = f"scenario {scenario.id}"
    kept = {one.id: Defined(one, where) for one in scenario.criteria if one.id not in dropped}
    wanted = kept | {one.criterion.id: one for one in added}
    for name, one in wanted.items():
        if needed := set(one.criterion.depends_on).intersection(dropped):
            raise InputError(f"{where}: '{min(needed)}' cannot be dropped while '{name}' depends on it.")
    ordered = with_ancestors_in_order(wanted.values(), shelves)
    members = {gate.name: set(gate.criteria) - set(dropped) for gate in scenario.stages}
    for defined in added:
        criterion = defined.criterion
        _require_frozen_files(defined, scenario, blobs)
        named = [name for name in criterion.gates if name in members]
        if not named and set(criterion.gates) - {"select", ALL_GATES}:
            raise defined.error(f"{where} has no {criterion.gates[0]} gate, so its agent was never asked.", "gates")
        held = [name for name, ids in members.items() if criterion.id in ids]
        for name, ids in members.items():
            ids.discard(criterion.id)
            if name in (named or held or [scenario.stages[0].name]) and not criterion.is_observation:
                ids.add(criterion.id)
    gates = tuple(replace(gate, criteria=tuple(sorted(members[gate.name]))) for gate in scenario.stages)
    if not (scenario.verify or any(gate.criteria or gate.command or gate.usual_command for gate in gates)):
        raise InputError(f"{where}: nothing would be left to judge it.")
    result = replace(scenario, criteria=tuple(one.criterion for one in ordered), gates=gates)
    check_probes(result)
    return result


def _require_frozen_files(defined: Defined, scenario: Scenario, blobs: BlobStore) -> None:
    for name in mentioned_in((defined.criterion.check and defined.criterion.check.run) or ""):
        frozen = load_tree(scenario.private_files, blobs)
        if not (name in frozen or (name == "." and frozen)):
            raise defined.error(f"@scenario/{name} was not frozen with scenario {scenario.id}.", "check")


def for_calibration(scenario: Scenario, criteria: Sequence[Criterion], gate: str, prompt: str) -> Scenario:
    """Those criteria by their prompts alone, so that the judge sees nothing of their checks."""
    asked = tuple(Criterion(id=one.id, prompt=one.prompt, about_reply=one.about_reply) for one in criteria)
    only = Gate(name=gate, prompt=prompt, max_iterations=1, criteria=tuple(one.id for one in asked))
    return replace(scenario, criteria=asked, gates=(only,), verify=(), report=None, persona=None)
