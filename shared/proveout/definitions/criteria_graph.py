"""Finding criteria by id, with their ancestors, and putting them in order."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from proveout.criteria import Criterion
from proveout.definitions.criteria_file import MAX_CRITERIA, Defined, load_criteria
from proveout.errors import InputError, suggest

HOME_LIBRARY = "the home's library"
FOLDER = "criteria"

type Shelves = list[Callable[[], Mapping[str, Defined]]]
"""Nearest first. None is read until an id is not found on those before it."""


@dataclass
class Libraries:
    saved: Callable[[], Iterable[Criterion]]
    built_in: Path
    _folders: dict[Path, dict[str, Defined]] = field(default_factory=dict)

    @cached_property
    def home(self) -> dict[str, Defined]:
        return {criterion.id: Defined(criterion, HOME_LIBRARY) for criterion in self.saved()}

    def folder(self, path: Path) -> dict[str, Defined]:
        if path not in self._folders:
            self._folders[path] = load_criteria([path])
        return self._folders[path]

    def shelves(self, folders: Iterable[Path] = ()) -> Shelves:
        def shelf(path: Path) -> Callable[[], dict[str, Defined]]:
            return lambda: self.folder(path)

        return [*map(shelf, folders), lambda: self.home, shelf(self.built_in)]


def folders_named(name: str, start: Path, confined_to: Path | None = None) -> list[Path]:
    """Those in `start` and in each folder above it, nearest first."""
    found = (folder / name for folder in (start, *start.parents))
    return [one for one in found if one.is_dir() and (not confined_to or one.resolve().is_relative_to(confined_to))]


def find(name: str, shelves: Shelves) -> Defined | None:
    return next((found[name] for shelf in shelves if name in (found := shelf())), None)


def unknown(name: str, shelves: Shelves) -> str:
    hint = suggest(name, ChainMap(*(dict(shelf()) for shelf in shelves)))
    where = f"It is in no '{FOLDER}' folder beside the scenario or above it, nor in a library."
    return f"there is no criterion '{name}'. {hint if hint.startswith('Did') else where}"


def with_ancestors_in_order(chosen: Iterable[Defined], shelves: Shelves) -> list[Defined]:
    """Parents first, and otherwise as they were chosen. Refuses an unknown id and a cycle, with the path to it."""
    found = {one.criterion.id: one for one in chosen}
    shelves, pulled_by = [lambda: found, *shelves], dict[str, str]()
    for child in (pending := list(found.values())):
        name = child.criterion.id
        for place, parent in enumerate(child.criterion.depends_on):
            if (defined := find(parent, shelves)) is None:
                path = [name, parent]
                while path[0] in pulled_by:
                    path.insert(0, pulled_by[path[0]])
                raise child.error(f"{' -> '.join(path)}: {unknown(parent, shelves)}", "depends_on", place)
            if defined.criterion.is_observation and not child.criterion.is_observation:
                raise child.error(f"'{name}' cannot depend on '{parent}': an observation gates nothing.", "depends_on")
            if parent not in found:
                found[parent], pulled_by[parent] = defined, name
                pending.append(defined)
    if len(found) > MAX_CRITERIA:
        raise InputError(f"with their ancestors, these are more than {MAX_CRITERIA:,} criteria.")
    return _in_order(found) if any(one.criterion.depends_on for one in pending) else pending


def _in_order(found: Mapping[str, Defined]) -> list[Defined]:
    import networkx as nx

    places = {name: place for place, name in enumerate(found)}
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(found)
    graph.add_edges_from((parent, name) for name, one in found.items() for parent in one.criterion.depends_on)
    try:
        return [found[name] for name in nx.lexicographical_topological_sort(graph, key=places.__getitem__)]
    except nx.NetworkXUnfeasible:
        cycle = [edge[0] for edge in nx.find_cycle(graph.reverse())]
        path = " -> ".join((*cycle, cycle[0]))
        raise found[cycle[0]].error(f"these criteria depend on each other: {path}.", "depends_on") from None
