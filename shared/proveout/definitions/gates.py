"""From a scenario's `criteria` and `gates` to the gates that run, each with its prompt, criteria and budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from msgspec.structs import replace

from proveout.criteria import ALL_GATES, GATES, Criterion, Gate
from proveout.definitions.criteria_file import ID, Defined, add_once, define
from proveout.definitions.criteria_graph import Shelves, find, unknown, with_ancestors_in_order
from proveout.definitions.document import Document
from proveout.definitions.gates_file import DeployFile, GatesFile, RunFile, SelectFile, ServingGateFile
from proveout.definitions.scenario_file import ScenarioFile
from proveout.errors import InputError
from proveout.judging.plan import Plan, with_ancestors
from proveout.scenario import Scenario

DEFAULT_TURNS = 10
NOTHING_JUDGES = "nothing judges this task. Add 'verify: COMMAND' or 'criteria'."
_PROMPTS = {
    "build": ("Now make sure that the project builds, and fix whatever keeps it from building.", "build it"),
    "test": ("Now make sure that it has tests for what I asked for, and that they pass.", "run them"),
    "run": ("Now make sure that it starts and works. There is no need to leave it running.", "start it"),
    "deploy": ("Now get it ready to be deployed.", "deploy it"),
}


@dataclass(frozen=True)
class Chosen:
    """A scenario's criteria with their ancestors."""

    defined: Sequence[Defined] = ()
    by_gate: Mapping[str, Sequence[str]] | None = None
    """For the gates that run."""

    @classmethod
    def of(cls, document: Document, file: ScenarioFile, shelves: Shelves) -> Self:
        entries = list(_entries(document, file))
        own: dict[str, Defined] = {}
        names: list[str] = []
        for number, (_, entry) in enumerate(entries, start=1):
            if isinstance(entry.data, str) and ID.fullmatch(entry.data.strip()) and file.version != "v1":
                names.append(entry.data.strip())
                continue
            written = {"prompt": entry.data} if isinstance(entry.data, str) else entry.data
            if not written:
                raise entry.error("this criterion is empty.")
            defined = define(Document(entry.path, written, entry.lines, entry.prefix), f"criterion-{number}")
            add_once(own, defined)
            names.append(defined.criterion.id)
        shelves = [lambda: own, *shelves]
        picked = []
        for name, (gate, entry) in zip(names, entries, strict=True):
            if (found := find(name, shelves)) is None:
                raise entry.error(unknown(name, shelves))
            picked.append((gate, found))
        ordered = with_ancestors_in_order((found for _, found in picked), shelves)
        return cls(*_assign(ordered, [(gate, found.criterion) for gate, found in picked], file.gates))

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(one.criterion for one in self.defined)

    def gates(self, document: Document, file: ScenarioFile, task: str) -> tuple[Gate, ...]:
        by_id, names = {one.id: one for one in self.criteria}, list(self.by_gate or ())
        if not (file.verify or any(self.by_gate[name] or name != GATES[0] for name in names if self.by_gate)):
            raise document.error(NOTHING_JUDGES, "verify")
        gates: list[Gate] = []
        for name, assigned in (self.by_gate or {}).items():
            written: SelectFile = getattr(file.gates, name) or getattr(GatesFile.model_validate([name]), name)
            has_verify = bool(file.verify) and name == names[-1]
            gate = _gate(name, written, [by_id[one] for one in assigned], file.max_iterations, has_verify=has_verify)
            if name == "deploy" and not (gate.command or gate.url or gate.ready or assigned or has_verify):
                raise document.error("nothing judges the deploy gate. Add 'command' or criteria.", "gates", name)
            gates.append(
                replace(gate, prompt=f"{task}\n\n{gate.prompt}" if gate.prompt else task) if not gates else gate
            )
        return tuple(gates)


def _entries(document: Document, file: ScenarioFile) -> Iterator[tuple[str | None, Document]]:
    lists: list[tuple[str | None, tuple[str, ...]]] = [(None, ("criteria",))] if file.criteria else []
    lists += [(name, ("gates", name, "criteria")) for name, gate in file.gates if gate and gate.criteria]
    for name, location in lists:
        listed = document.part(*location)
        for entry in map(listed.part, range(len(listed.data))) if isinstance(listed.data, list) else [listed]:
            yield name, entry


def _assign(
    ordered: Sequence[Defined], picked: Sequence[tuple[str | None, Criterion]], written: GatesFile
) -> tuple[list[Defined], dict[str, list[str]] | None]:
    """A gate's own list outranks a criterion's `gates`. An ancestor that was only pulled in opens no gate."""
    placed = {one.id for gate, one in picked if gate}
    gating = [(gate, one) for gate, one in picked if not one.is_observation and (gate or one.id not in placed)]
    members = {(name, one.id) for gate, one in gating for name in ([gate] if gate else _own_gates(one))}
    running = [name for name in GATES if getattr(written, name) or any(name == gate for gate, _ in members)]
    needed = with_ancestors((one.id for _, one in gating), {d.criterion.id: d.criterion.depends_on for d in ordered})
    result, assigned = [], {name: list[str]() for name in running}
    for defined in ordered:
        one = defined.criterion
        if one.id not in needed:
            listed_in = tuple(gate for gate, other in picked if gate and other.id == one.id)
            defined = defined._replace(criterion=replace(one, kind="observation", gates=listed_in or one.gates))
        for name in running if one.id in needed else ():
            by_itself = one.id not in placed and (name in _own_gates(one) or ALL_GATES in one.gates)
            if by_itself or (name, one.id) in members:
                assigned[name].append(one.id)
        result.append(defined)
    return result, assigned or None


def _own_gates(criterion: Criterion) -> list[str]:
    return [GATES[0] if name == ALL_GATES else name for name in criterion.gates] or [GATES[0]]


def _gate(
    name: str, written: SelectFile, criteria: Sequence[Criterion], turns: int | None, *, has_verify: bool
) -> Gate:
    checks = [one.check for one in criteria if one.check]
    command: str | None = getattr(written, "command", None)
    usual: Literal["required", "optional"] | None = None
    if command is None and name in ("build", "test") and not (checks or has_verify):
        usual = "optional" if criteria else "required"
    elif command is None and isinstance(written, RunFile):
        probed = written.ready or any(check.needs_an_app for check in checks)
        usual = "required" if probed or not (criteria or has_verify) else None
    gate = Gate(
        name=name,
        prompt=written.prompt or _prompt(name, command),
        max_iterations=written.max_iterations or turns or DEFAULT_TURNS,
        criteria=tuple(one.id for one in criteria),
        command=command,
        usual_command=usual,
    )
    if isinstance(written, ServingGateFile):
        gate = replace(gate, ready=written.ready, ready_seconds=float(written.ready_seconds))
    if isinstance(written, RunFile) and (command or usual):
        serves = written.prompt is None and (written.ready or "/").startswith("/")
        prompt = f"{gate.prompt} It should listen on the port in the variable PORT." if serves else gate.prompt
        gate = replace(gate, prompt=prompt, port=written.port, url=f"http://127.0.0.1:{written.port}")
    return replace(gate, url=written.url, teardown=written.teardown) if isinstance(written, DeployFile) else gate


def _prompt(name: str, command: str | None) -> str:
    asked, act = _PROMPTS.get(name, ("", ""))
    is_public = command and "@scenario" not in command and "\n" not in command.strip()
    return f"{asked} I will {act} with `{(command or '').strip()}`." if is_public else asked


def check_probes(scenario: Scenario) -> None:
    for node in Plan.of(scenario).nodes:
        if node.check and node.check.needs_an_app and not node.gate.url:
            what = f"criterion '{node.criterion.id}'" if node.criterion else "'ready'"
            raise InputError(
                f"{what} probes {node.check.http} in the {node.gate.name} gate, which has no app. "
                "Write a whole URL, or put it in the run gate or in a deploy gate that has a 'url'."
            )
