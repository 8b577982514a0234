"""All that a scenario is judged by, as one DAG in the order of execution."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from proveout.criteria import GATES, Check, Criterion, Gate
from proveout.scenario import Scenario

USUAL = "(the usual command)"
FIRST_VERIFY = "verify:1"
_BUILD = "build"


class Part(StrEnum):
    CRITERION = "criterion"
    COMMAND = "command"
    """A gate's own: its build, its tests, its app or its deployment."""
    READY = "ready"
    """The wait for an app to answer."""
    VERIFY = "verify"
    REPORT = "report"
    """The reading of what the verifier wrote about each test."""


@dataclass(kw_only=True)
class Node:
    """A criterion that is executed in two gates, against two apps perhaps, is two nodes."""

    name: str
    part: Part
    gate: Gate
    """Where it is first judged."""
    counts_for: set[str]
    parents: tuple[str, ...] = ()
    check: Check | None = None
    criterion: Criterion | None = None
    number: int = 0

    @property
    def is_executed(self) -> bool:
        return bool(self.check and self.check.is_executed)

    @property
    def is_observation(self) -> bool:
        return bool(self.criterion and self.criterion.is_observation)

    def is_reached_by(self, gate: str) -> bool:
        return GATES.index(self.gate.name) <= GATES.index(gate)


@dataclass(frozen=True)
class Plan:
    gates: tuple[Gate, ...]
    nodes: tuple[Node, ...]
    """Gate by gate, parents first."""

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        gates, builder = scenario.stages, _Builder()
        gating = [criterion for criterion in scenario.criteria if not criterion.is_observation]
        for gate in gates:
            builder.add_commands(gate)
            needed = with_ancestors(gate.criteria, {one.id: one.depends_on for one in gating})
            for criterion in gating:
                if criterion.id in gate.criteria or (criterion.id in needed and criterion.id not in builder.newest):
                    builder.add_criterion(criterion, gate)
        for number, line in enumerate(scenario.verify, start=1):
            builder.add(f"verify:{number}", Part.VERIFY, gates[-1], Check(run=line))
        if scenario.report:
            builder.add("verify:report", Part.REPORT, gates[-1], Check(run=f"cat -- {shlex.quote(scenario.report)}"))
        by_name = {gate.name: gate for gate in gates}
        for criterion in scenario.criteria:
            if criterion.is_observation:
                # It waits for its parents. Pulling them forward would change what an earlier gate asks for.
                named = [name for name in criterion.gates if name in by_name] or [gates[0].name]
                after = (builder.newest[parent].gate.name for parent in criterion.depends_on)
                builder.add_criterion(criterion, by_name[max((named[0], *after), key=GATES.index)])
        nodes = sorted(builder.nodes, key=lambda node: GATES.index(node.gate.name))
        for number, node in enumerate(nodes, start=1):
            node.number = number
        return cls(gates, tuple(nodes))

    def scope(self, gate: str, *, whole: bool) -> list[Node]:
        """What a turn is judged by: its own gate, the build and all ancestors; or with `whole`, every gate so far."""
        reached = [node for node in self.nodes if node.is_reached_by(gate)]
        if whole:
            return reached
        chosen = (
            node.name
            for node in reached
            if gate in node.counts_for or node.is_observation or (node.is_executed and node.gate.name == _BUILD)
        )
        needed = with_ancestors(chosen, {node.name: node.parents for node in reached})
        return [node for node in reached if node.name in needed]


def with_ancestors(chosen: Iterable[str], parents: Mapping[str, Sequence[str]]) -> set[str]:
    """`parents` lists parents before their children."""
    found = set(chosen)
    for name in reversed(list(parents)):
        if name in found:
            found.update(parents[name])
    return found


@dataclass
class _Builder:
    nodes: list[Node] = field(default_factory=list)
    newest: dict[str, Node] = field(default_factory=dict)
    _footing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By gate: what must have worked before anything else of it is executed."""

    def add(self, name: str, part: Part, gate: Gate, check: Check | None, criterion: Criterion | None = None) -> Node:
        parents = tuple(self.newest[parent].name for parent in criterion.depends_on) if criterion else ()
        if check and check.is_executed:
            built = () if gate.name == GATES[0] else self._footing.get(_BUILD, ())
            parents += self._footing.get(gate.name, built)
        node = Node(
            name=name, part=part, gate=gate, counts_for={gate.name}, parents=parents, check=check, criterion=criterion
        )
        self.nodes.append(node)
        return node

    def add_commands(self, gate: Gate) -> None:
        if gate.command or gate.usual_command:
            node = self.add(f"{gate.name}:command", Part.COMMAND, gate, Check(run=gate.command or USUAL))
            if gate.name != "test":
                self._footing[gate.name] = (node.name,)
        if ready := gate.ready or (gate.url and "/"):
            is_path = ready.startswith("/") and " " not in ready
            node = self.add(f"{gate.name}:ready", Part.READY, gate, Check(http=ready) if is_path else Check(run=ready))
            self._footing[gate.name] = (node.name,)

    def add_criterion(self, criterion: Criterion, gate: Gate) -> None:
        earlier = self.newest.get(criterion.id)
        if earlier and not earlier.is_executed:
            earlier.counts_for.add(gate.name)
        else:
            name = f"{criterion.id}@{gate.name}" if earlier else criterion.id
            self.newest[criterion.id] = self.add(name, Part.CRITERION, gate, criterion.check, criterion)
